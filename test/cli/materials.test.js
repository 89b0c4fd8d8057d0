// The materials and images that a build's manifest gets from each input format.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import sharp from "sharp"
import { describe, expect, test } from "vitest"
import { buildWithReport, expectBuildFailure } from "./support/cli.js"
import { readManifestJson } from "./support/files.js"
import { writeInput, writeTetrahedron } from "./support/glb.js"

const createImage = (r, g, b, alpha = 1) =>
  sharp({ create: { width: 8, height: 4, channels: 4, background: { r, g, b, alpha } } })
const RED_PNG = await createImage(200, 0, 0).png().toBuffer()
const FLIP_V_TRANSFORM = [1, 0, 0, 0, -1, 1]

async function buildManifest({ input, outputDirectory }, flags) {
  const { leftOut } = await buildWithReport(input, outputDirectory, flags)
  const manifest = readManifestJson(outputDirectory)
  const readImageBytes = (index) =>
    Buffer.concat(manifest.images[index].files.map((name) => readFileSync(join(outputDirectory, name))))
  return { ...manifest, leftOut, readImageBytes }
}

function addFiles(model, files) {
  for (const [name, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(model.directory, name)), { recursive: true })
    writeFileSync(join(model.directory, name), bytes)
  }
  return model
}

/** Writes an OBJ file with a triangle for each material of `library`. */
function writeObj(library, files = {}) {
  const faces = [...library.matchAll(/newmtl (.*)/g)].map(
    ([, name], i) => `v 0 1 ${i}\nusemtl ${name}\nf 1/1 2/1 -1/1\n`,
  )
  const model = writeInput(`mtllib A B.MTL\nv 0 0 0\nv 1 0 0\nvt 0 0\n${faces.join("")}`, "model.obj")
  return addFiles(model, { "a b.mtl": library, ...files })
}

describe("glTF", () => {
  const writeWithMaterial = (material) =>
    writeTetrahedron(({ json, primitive, addBufferView, addAccessor }) => {
      primitive.attributes.TEXCOORD_0 = addAccessor(new Float32Array(8), "VEC2")
      primitive.material = 0
      json.materials = [material]
      json.images = [
        { bufferView: addBufferView(RED_PNG) },
        { uri: `data:image/png;base64,${RED_PNG.toString("base64")}` },
      ]
      json.samplers = [{ wrapS: 33071, magFilter: 9728 }]
      json.textures = [{ source: 0, sampler: 0 }, { source: 1 }]
    })

  test("factors, maps, samplers and transforms are converted, and identical images are stored once", async () => {
    const extensions = { KHR_texture_transform: { offset: [0.5, 0], scale: [2, 3] } }
    const { materials, images, readImageBytes } = await buildManifest(
      writeWithMaterial({
        name: "paint",
        doubleSided: true,
        alphaMode: "MASK",
        emissiveFactor: [1, 0, 0],
        emissiveTexture: { index: 1 },
        occlusionTexture: { index: 1, strength: 0.5 },
        pbrMetallicRoughness: {
          baseColorFactor: [0.1, 0.2, 0.3, 0.9],
          baseColorTexture: { index: 0, extensions },
          roughnessFactor: 0.25,
        },
      }),
    )
    expect(materials).toEqual([
      {
        name: "paint",
        doubleSided: true,
        alphaTest: 0.5,
        color: [0.1, 0.2, 0.3],
        opacity: 0.9,
        roughness: 0.25,
        metalness: 1,
        emissive: [1, 0, 0],
        aoMapIntensity: 0.5,
        map: { image: 0, wrapS: 33071, magFilter: 9728, transform: [2, 0, 0.5, 0, 3, 0] },
        emissiveMap: { image: 0 },
        aoMap: { image: 1 }, // It is not sRGB, so it is a separate image with the same file.
      },
    ])
    expect(images[0]).toMatchObject({ size: [8, 4], mean: [200, 0, 0, 255], files: images[1].files })
    expect(readImageBytes(0)).toEqual(RED_PNG)
  })

  test("an unlit material keeps only the properties that it uses", async () => {
    const material = { alphaMode: "BLEND", normalTexture: { index: 0 }, extensions: { KHR_materials_unlit: {} } }
    const { materials, images } = await buildManifest(writeWithMaterial(material))
    expect({ materials, images }).toEqual({ materials: [{ unlit: true, transparent: true }] })
  })

  test("a map on a second UV set is omitted and reported", async () => {
    const material = {
      pbrMetallicRoughness: { baseColorTexture: { index: 0 } },
      occlusionTexture: { index: 0, texCoord: 1 },
    }
    const { materials, leftOut } = await buildManifest(writeWithMaterial(material))
    expect(materials[0].aoMap).toBeUndefined()
    expect(leftOut).toEqual(["maps on additional UV sets"])
  })
})

describe("MTL", () => {
  test("colors are sRGB, and materials that render alike are merged", async () => {
    const { materials } = await buildManifest(
      writeObj(
        "\ufeffnewmtl a\n\tKd 0,502 0 1\r\nd 0.5\nnewmtl b\nillum 0\nTr 0\nnewmtl c\nkd .502 0 1 # comment\nd .5\n",
      ),
    )
    expect(materials).toEqual([
      { name: "a", color: [expect.closeTo(0.216, 3), 0, 1], transparent: true, opacity: 0.5 },
      { name: "b", unlit: true },
    ])
  })

  test.each([
    ["my map.png", "my map.png"],
    ["Maps\\RED.PNG", "maps/red.png"],
    ['"C:\\Users\\me\\scan\\maps\\red.png"', "maps/red.png"],
    ["-bm 1 -clamp off /home/me/grün.png", "grün.png".normalize("NFD")],
  ])("the texture %s is found", async (reference, name) => {
    const { materials, readImageBytes } = await buildManifest(
      writeObj(`newmtl a\nKd 0 0 0\nmap_Kd ${reference}\n`, { [name]: RED_PNG }),
    )
    expect(materials).toEqual([{ name: "a", map: { image: 0, transform: FLIP_V_TRANSFORM } }])
    expect(readImageBytes(0)).toEqual(RED_PNG)
  })

  test.each([
    ["# Blender 4.5.0 MTL File: 'None'", 90],
    ["# Blender 4.2.1 LTS MTL File: 'a.blend'", 90],
    ["# Blender MTL File: 'None'", 81],
  ])("a library that starts with %s has Blender's colors, roughness and metalness", async (header, exponent) => {
    const library =
      `${header}\nnewmtl a\nNs ${exponent}\nKa 1 1 1\nKd 0.2 0.2 0.2\nKs 0.5 0.5 0.5\nKe 0.5 0 0\nillum 2\n` +
      "newmtl b\nKa 0.75 0.75 0.75\nillum 3\nnewmtl c\nmap_Ns a.png\nmap_refl a.png\n"
    const { materials } = await buildManifest(writeObj(library, { "a.png": RED_PNG }))
    expect(materials).toMatchObject([
      { color: [0.2, 0.2, 0.2], emissive: [0.5, 0, 0], roughness: expect.closeTo(0.7, 6) },
      { metalness: 0.75 },
      { roughnessMap: { image: 0 }, metalnessMap: { image: 0 } },
    ])
    expect(materials[0].metalness).toBeUndefined()
  })

  const MAPPED_MATERIAL = "newmtl a\nmap_Kd a.png\n"
  test.each([
    ["is the library's only one", MAPPED_MATERIAL, "vt 0 0\nf 1/1 2/1 3/1\n", ["a"], []],
    ["is not chosen among several", `${MAPPED_MATERIAL}newmtl b\n`, "f 1 2 3\n", undefined, ["2 materials"]],
    ["is omitted if its map lacks UVs", MAPPED_MATERIAL, "f 1 2 3\n", undefined, ["requires UVs"]],
  ])("without usemtl, the material %s", async (_, library, faces, expectedNames, expectedOmissions) => {
    const model = writeInput(`mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\n${faces}`, "model.obj")
    const { materials, leftOut } = await buildManifest(addFiles(model, { "a.mtl": library, "a.png": RED_PNG }))
    expect(materials?.map(({ name }) => name)).toEqual(expectedNames)
    expect(leftOut).toEqual(expectedOmissions.map((text) => expect.stringContaining(text)))
  })

  test("vertex colors replace Kd only in the materials that have them", async () => {
    const text =
      "mtllib a.mtl\nv 0 0 0 .5 .5 .5\nv 1 0 0 1 1 1\nv 0 1 0 1 1 1\nv 0 0 1\nusemtl scan\nf 1 2 3\nusemtl stand\nf 2 3 4\n"
    const library = "newmtl scan\nKd 0.6 0.6 0.6\nnewmtl stand\nKd 1 0 0\n"
    const { materials } = await buildManifest(addFiles(writeInput(text, "model.obj"), { "a.mtl": library }))
    expect(materials).toEqual([{ name: "scan" }, { name: "stand", color: [1, 0, 0] }])
  })

  test("a bump map is classified as a normal map or a height map by its mean color", async () => {
    const files = {
      "n.png": await createImage(128, 128, 255).png().toBuffer(),
      "h.png": await createImage(90, 90, 90).png().toBuffer(),
    }
    const { materials } = await buildManifest(writeObj("newmtl a\nbump -bm 2 n.png\nnewmtl b\nmap_Bump h.png\n", files))
    expect(materials).toMatchObject([{ normalMap: { image: 0 }, normalScale: 2 }, { bumpMap: { image: 1 } }])
  })

  test("an image that browsers cannot decode is converted", async () => {
    const { readImageBytes } = await buildManifest(
      writeObj("newmtl a\nmap_Kd a.tif\n", { "a.tif": await createImage(1, 2, 3).tiff().toBuffer() }),
    )
    expect(await sharp(readImageBytes(0)).metadata()).toMatchObject({ format: "png", width: 8 })
  })

  test.each([
    ["missing", {}, "is missing"],
    ["not an image", { "a.png": "private text" }, "is not JPEG"],
    ["an SVG", { "a.png": '<svg xmlns="http://www.w3.org/2000/svg" width="4" height="4"/>' }, "is not JPEG"],
    ["truncated", { "a.png": RED_PNG.subarray(0, -20) }, "corrupt"],
  ])(
    "a texture that is %s fails the build before it starts, unless --no-textures is given",
    async (_, files, expectedMessage) => {
      const model = writeObj("newmtl a\nmap_Kd a.png\n", files)
      expect(await expectBuildFailure(model, expectedMessage)).not.toContain("Building")
      const { images, leftOut } = await buildManifest(model, ["--no-textures"])
      expect({ images, leftOut }).toEqual({ leftOut: ["textures"] })
    },
  )
})

test("a PLY file's TextureFile is its color map, and replaces its vertex colors", async () => {
  const properties = [..."xyzst", "red", "green", "blue"].map((name) => `property float ${name}\n`).join("")
  const text =
    `ply\nformat ascii 1.0\ncomment TextureFile <this>.png\nelement vertex 3\n${properties}element face 1\n` +
    "property list uchar int vertex_index\nend_header\n0 0 0 0 0 1 0 0\n1 0 0 1 0 1 0 0\n0 1 0 0 1 1 0 0\n3 0 1 2\n"
  const { materials, colours, leftOut } = await buildManifest(
    addFiles(writeInput(text, "scan.ply"), { "scan.png": RED_PNG }),
  )
  expect(materials).toMatchObject([{ map: { image: 0, transform: FLIP_V_TRANSFORM } }])
  expect({ colours, leftOut }).toEqual({ leftOut: ["vertex colors under a texture"] })
})
