// Generates images, and a model that uses one.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import sharp from "sharp"
import { writeInput } from "./glb.js"

/** The text that `addMetadata` stores, which no output may contain. */
export const PRIVATE_TEXT = "Private Author"

/** Returns a sharp pipeline for an image whose four channels all vary. */
export function createGradient() {
  const [width, height] = [32, 16]
  const texels = Uint8Array.from({ length: 4 * width * height }, (_, i) => (i >> 2) * (1 + (i % 4)))
  return sharp(texels, { raw: { width, height, channels: 4 } })
}

export function addMetadata(image) {
  return image
    .withExif({ IFD0: { Artist: PRIVATE_TEXT }, IFD3: { GPSLatitudeRef: "S", GPSLatitude: "12/1 34/1 56/1" } })
    .withXmp(`<x:xmpmeta xmlns:x="adobe:ns:meta/">${PRIVATE_TEXT}</x:xmpmeta>`)
}

export function decodeTexels(bytes) {
  return sharp(bytes).raw().toBuffer()
}

/** Writes an OBJ file as `writeInput` does, with "model.mtl" and the image beside it. */
export function writeTexturedQuad(imageBytes, statements = "map_Kd texture.png", imageName = "texture.png") {
  const geometry = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nusemtl a\nf 1/1 2/2 3/3 4/4\n"
  const model = writeInput(`mtllib model.mtl\n${geometry}`, "model.obj")
  writeFileSync(join(model.directory, "model.mtl"), `newmtl a\n${statements}\n`)
  writeFileSync(join(model.directory, imageName), imageBytes)
  return model
}
