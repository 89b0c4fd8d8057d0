// Generates one-triangle models that refer to other files.
import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import sharp from "sharp"
import { createTempDirectory } from "./files.js"

/** The positions of a triangle, followed by its UVs. */
export const TRIANGLE_BUFFER = Buffer.from(new Float32Array([0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 1]).buffer)

export function createPng(background, size = 2) {
  return sharp({ create: { width: size, height: size, channels: 3, background } })
    .png()
    .toBuffer()
}

export function encodeGltf({ bufferUri = `data:;base64,${TRIANGLE_BUFFER.toString("base64")}`, imageUri }) {
  return JSON.stringify({
    asset: { version: "2.0" },
    meshes: [{ primitives: [{ attributes: { POSITION: 0, TEXCOORD_0: 1 }, material: imageUri ? 0 : undefined }] }],
    buffers: [{ uri: bufferUri, byteLength: TRIANGLE_BUFFER.length }],
    bufferViews: [{ buffer: 0, byteLength: TRIANGLE_BUFFER.length }],
    accessors: [
      { bufferView: 0, componentType: 5126, count: 3, type: "VEC3" },
      { bufferView: 0, byteOffset: 36, componentType: 5126, count: 3, type: "VEC2" },
    ],
    materials: [{ pbrMetallicRoughness: { baseColorTexture: { index: 0 } } }],
    textures: [{ source: 0 }],
    images: [{ uri: imageUri }],
  })
}

/** Has one triangle for each of `materialNames`. */
export function encodeObj(libraryPath, materialNames = ["a"]) {
  const faces = materialNames.map(
    (name, i) => `v ${i} 0 0\nv ${i + 1} 0 0\nv ${i} 1 0\nusemtl ${name}\nf -3/1 -2/2 -1/3\n`,
  )
  return `mtllib ${libraryPath}\nvt 0 0\nvt 1 0\nvt 0 1\n${faces.join("")}`
}

export function encodePly(texturePath) {
  const properties = [..."xyzst"].map((name) => `property float ${name}\n`).join("")
  return (
    `ply\nformat ascii 1.0\ncomment TextureFile ${texturePath}\nelement vertex 3\n${properties}element face 1\n` +
    "property list uchar int vertex_index\nend_header\n0 0 0 0 0\n1 0 0 1 0\n0 1 0 0 1\n3 0 1 2\n"
  )
}

/** Writes `files`, which maps relative paths to contents, and returns `directory`. */
export function writeFiles(files, directory = createTempDirectory()) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, name)), { recursive: true })
    writeFileSync(join(directory, name), content)
  }
  return directory
}
