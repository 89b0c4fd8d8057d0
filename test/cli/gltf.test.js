import { closeSync, mkdirSync, openSync, readdirSync, writeFileSync, writeSync } from "node:fs"
import { join } from "node:path"
import { NodeIO } from "@gltf-transform/core"
import { ALL_EXTENSIONS, EXTMeshoptCompression, KHRDracoMeshCompression } from "@gltf-transform/extensions"
import draco from "draco3dgltf"
import { MeshoptEncoder } from "meshoptimizer/encoder"
import { describe, expect, test } from "vitest"
import { readScene } from "../../cli/input/gltf/scene.ts"
import { ImportContext } from "../../cli/input/import-context.ts"
import { buildWithReport, expectBuildFailure, tryCli } from "./support/cli.js"
import { createTempDirectory, hashDirectory } from "./support/files.js"
import {
  createTetrahedron,
  FLOAT,
  packGlb,
  SHORT,
  UNSIGNED_SHORT,
  writeInput,
  writeTetrahedron,
} from "./support/glb.js"
import { closeToPoint } from "./support/matchers.js"

function makeSparse({ json, addBufferView }, sparseIndices, values) {
  const sparse = {
    count: sparseIndices.length,
    indices: { bufferView: addBufferView(Uint16Array.from(sparseIndices)), componentType: UNSIGNED_SHORT },
    values: { bufferView: addBufferView(Float32Array.from(values)) },
  }
  return Object.assign(json.accessors[0], { sparse })
}

describe("the build has the scene's triangles, with their world transforms", () => {
  const cases = {
    "one node": { modifyModel() {}, triangles: 4, min: [0, 0, 0], max: [1, 2, 4] },
    "a child's scale, rotation and translation apply before its parent's matrix": {
      modifyModel({ json }) {
        const rotation = [0, 0, Math.SQRT1_2, Math.SQRT1_2]
        json.nodes = [
          { children: [1], matrix: [2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 7, 1] },
          { mesh: 0, scale: [3, 1, 1], rotation, translation: [10, 0, 0] },
        ]
      },
      triangles: 4,
      min: [16, 0, 7],
      max: [20, 3, 11],
    },
    "a mesh used twice, once mirrored": {
      modifyModel({ json }) {
        json.nodes.push({ mesh: 0, scale: [-1, 1, 1], translation: [-5, 0, 0] })
        json.scenes[0].nodes.push(1)
      },
      triangles: 8,
      min: [-6, 0, 0],
      max: [1, 2, 4],
    },
    "only the default scene": {
      modifyModel({ json }) {
        json.nodes.push({ mesh: 0, translation: [9, 0, 0] })
        json.scenes.push({ nodes: [1] })
        json.scene = 1
      },
      triangles: 4,
      min: [9, 0, 0],
      max: [10, 2, 4],
    },
    "millimeter precision at survey coordinates": {
      modifyModel: ({ json }) => Object.assign(json.nodes[0], { translation: [500000.001, 5400000.002, 300] }),
      triangles: 4,
      min: [500000.001, 5400000.002, 300],
      max: [500001.001, 5400002.002, 304],
    },
    "quantized and interleaved": {
      modifyModel({ json, addBufferView }) {
        const positions = [
          [0, 0, 0],
          [32767, 0, 0],
          [0, 32767, 0],
          [0, 0, -32767],
        ]
        // Other data surrounds each position.
        const elements = Int16Array.from(positions.flatMap((position) => [9, 9, ...position, 9]))
        const bufferView = addBufferView(elements, 12)
        Object.assign(json.accessors[0], { bufferView, byteOffset: 4, componentType: SHORT, normalized: true })
        json.extensionsRequired = ["KHR_mesh_quantization", "KHR_texture_transform"]
      },
      triangles: 4,
      min: [0, 0, -1],
      max: [1, 1, 0],
    },
    "GPU instances, whose transforms apply before their node's": {
      modifyModel({ json, addAccessor }) {
        const attributes = {
          TRANSLATION: addAccessor(Float32Array.of(0, 0, 0, 10, 0, 0), "VEC3"),
          ROTATION: addAccessor(Int16Array.of(0, 0, 0, 32767, 0, 0, 32767, 0), "VEC4"),
          SCALE: addAccessor(Float32Array.of(1, 1, 1, 1, 3, 1), "VEC3"),
        }
        Object.assign(json.nodes[0], { scale: [2, 1, 1], extensions: { EXT_mesh_gpu_instancing: { attributes } } })
      },
      triangles: 8,
      min: [0, -6, 0],
      max: [20, 2, 4],
    },
    "sparse over a buffer view": {
      modifyModel: (model) => makeSparse(model, [3], [0, 0, 9]),
      triangles: 4,
      min: [0, 0, 0],
      max: [1, 2, 9],
    },
    "sparse over zeroes": {
      modifyModel: (model) => delete makeSparse(model, [1, 2, 3], [5, 0, 0, 0, 6, 0, 0, 0, 7]).bufferView,
      triangles: 4,
      min: [0, 0, 0],
      max: [5, 6, 7],
    },
    "meshes without a scene": {
      modifyModel: ({ json }) => Object.assign(json, { scenes: undefined, nodes: undefined }),
      triangles: 4,
      min: [0, 0, 0],
      max: [1, 2, 4],
    },
    "a strip without indices": {
      modifyModel: ({ primitive }) => Object.assign(primitive, { mode: 5, indices: undefined }),
      triangles: 2,
      min: [0, 0, 0],
      max: [1, 2, 4],
    },
  }
  test.each(Object.entries(cases))("%s", async (_, { modifyModel, triangles, min, max }) => {
    const { input, outputDirectory } = writeTetrahedron(modifyModel)
    expect(await buildWithReport(input, outputDirectory)).toMatchObject({
      triangles,
      bounds: { min: closeToPoint(min), max: closeToPoint(max) },
    })
  })
})

describe("the build is byte-identical from", () => {
  const referenceGlb = packGlb(createTetrahedron())
  async function expectSameBuild(input) {
    const outputDirectory = createTempDirectory()
    const referenceDirectory = createTempDirectory()
    await buildWithReport(input, outputDirectory)
    await buildWithReport(writeInput(referenceGlb).input, referenceDirectory)
    expect(hashDirectory(outputDirectory)).toEqual(hashDirectory(referenceDirectory))
  }
  function createTextGltf(getUri) {
    const { json, binaryParts } = createTetrahedron()
    json.buffers = json.bufferViews.map((view, i) => {
      Object.assign(view, { buffer: i, byteOffset: 0 })
      return { byteLength: view.byteLength, uri: getUri(binaryParts[2 * i], i) }
    })
    return JSON.stringify(json, null, "\t")
  }

  test("data URIs, with a BOM and CRLF, under an upper-case extension", () => {
    const text = createTextGltf((bytes) => `data:application/octet-stream;base64,${bytes.toString("base64")}`)
    return expectSameBuild(writeInput(`\ufeff${text.replaceAll("\n", "\r\n")}`, "模型.GLTF").input)
  })

  test("external buffers, whose URIs are percent-encoded or not", () => {
    const { directory, input } = writeInput("", "model.gltf")
    mkdirSync(join(directory, "data"))
    const text = createTextGltf((bytes, i) => {
      writeFileSync(join(directory, ["data/é 0.bin", "100%.bin"][i]), bytes)
      return ["data/%C3%A9%200.bin", "100%.bin"][i]
    })
    writeFileSync(input, text)
    return expectSameBuild(input)
  })

  test("a GLB whose geometry starts beyond 2 GiB", () => {
    const { json, binaryParts } = createTetrahedron()
    const gapBytes = 3 * 2 ** 30
    for (const view of json.bufferViews) view.byteOffset += gapBytes
    const glbPrefix = packGlb({ json, binaryParts: [] })
    const binary = Buffer.concat(binaryParts)
    // These are the lengths of the file and of its binary chunk.
    glbPrefix.writeUInt32LE(glbPrefix.length + gapBytes + binary.length, 8)
    glbPrefix.writeUInt32LE(gapBytes + binary.length, glbPrefix.length - 8)
    const { input } = writeInput(glbPrefix)
    const descriptor = openSync(input, "r+")
    writeSync(descriptor, binary, 0, binary.length, glbPrefix.length + gapBytes) // The file is sparse.
    closeSync(descriptor)
    return expectSameBuild(input)
  })

  test("a buffer whose geometry starts beyond 4 GiB", () => {
    const { json, binaryParts } = createTetrahedron()
    const gapBytes = 5 * 2 ** 30
    const binary = Buffer.concat(binaryParts)
    for (const view of json.bufferViews) view.byteOffset += gapBytes
    const directory = createTempDirectory()
    const input = join(directory, "model.gltf")
    writeFileSync(
      input,
      JSON.stringify({ ...json, buffers: [{ uri: "far.bin", byteLength: gapBytes + binary.length }] }),
    )
    const descriptor = openSync(join(directory, "far.bin"), "w")
    writeSync(descriptor, binary, 0, binary.length, gapBytes)
    closeSync(descriptor)
    return expectSameBuild(input)
  })
})

describe.each([
  ["Draco", KHRDracoMeshCompression],
  ["meshopt", EXTMeshoptCompression],
])("%s", (name, Extension) => {
  async function createCompressedGlb() {
    const encoders = { "draco3d.encoder": await draco.createEncoderModule(), "meshopt.encoder": MeshoptEncoder }
    const io = new NodeIO().registerExtensions(ALL_EXTENSIONS).registerDependencies(encoders)
    const model = createTetrahedron()
    model.primitive.attributes.COLOR_0 = model.addAccessor(new Float32Array(12).fill(0.5), "VEC3")
    const document = await io.readBinary(packGlb(model))
    document.createExtension(Extension).setRequired(true)
    return Buffer.from(await io.writeBinary(document))
  }

  test("data is decoded, and leaves no temporary file", async () => {
    const { input, outputDirectory } = writeInput(await createCompressedGlb())
    const TMPDIR = createTempDirectory()
    const { stdout } = await tryCli(["build", input, outputDirectory, "--json"], { TMPDIR })
    expect(JSON.parse(stdout)).toMatchObject({ triangles: 4, bounds: { max: closeToPoint([1, 2, 4]) }, leftOut: [] })
    expect(readdirSync(TMPDIR)).toEqual([])
  })

  test("data that is corrupt is rejected", async () => {
    const bytes = await createCompressedGlb()
    await expectBuildFailure(writeInput(bytes.fill(7, bytes.indexOf("BIN\0") + 4)), `the ${name} data of`)
  })
})

describe("--mesh", () => {
  const writeTwoMeshes = () =>
    writeTetrahedron(({ json, primitive }) => {
      json.meshes[0].name = "body"
      json.meshes.push({ name: "Räd", primitives: [{ ...primitive, mode: 5, indices: undefined }] })
      json.nodes.push({ mesh: 1, translation: [10, 0, 0] }, { mesh: 1, translation: [20, 0, 0] })
      json.scenes[0].nodes.push(1, 2)
    })

  test.each(["Räd", "1"])("%s builds only the mesh's first instance", async (mesh) => {
    const { input, outputDirectory } = writeTwoMeshes()
    const bounds = { min: closeToPoint([10, 0, 0]), max: closeToPoint([11, 2, 4]) }
    expect(await buildWithReport(input, outputDirectory, ["--mesh", mesh])).toMatchObject({ triangles: 2, bounds })
  })

  test.each(["wheel", "2"])("%s is rejected with a list of the meshes", (mesh) =>
    expectBuildFailure(writeTwoMeshes(), '  0  "body"\n  1  "Räd"', ["--mesh", mesh]),
  )
})

test("ignored features are reported", async () => {
  const { input, outputDirectory } = writeTetrahedron(({ json, primitive }) => {
    Object.assign(primitive, { targets: [{ POSITION: 0 }] })
    Object.assign(primitive.attributes, { JOINTS_0: 0, TEXCOORD_1: 0, "_ID\x1b[2J": 0 })
    json.meshes[0].primitives.push({ mode: 0, attributes: { POSITION: 0 } })
    json.extensionsUsed = ["KHR_materials_sheen", "KHR_texture_transform"]
  })
  expect(await tryCli(["build", input, outputDirectory, "--quiet"])).toEqual({
    status: 0,
    stdout: "",
    stderr:
      'Omitted from the build: the extension "KHR_materials_sheen"; morph targets with a weight of 0; joint weights without a skin; additional UV sets; the attribute "_ID\\u001b[2J"; points\n',
  })
})

test("triangles without area or without finite positions are dropped and counted", async () => {
  const { input, outputDirectory } = writeTetrahedron(({ positions }) => positions.fill(Number.NaN, 9))
  const { stdout } = await tryCli(["build", input, outputDirectory])
  expect(stdout).toMatch(/^Triangles dropped .*: 3$/m)
})

describe("invalid input is rejected with its path, and leaves no files", () => {
  const validGlb = packGlb(createTetrahedron())
  const replaceByte = (offset, value) => Buffer.from(validGlb).fill(value, offset, offset + 1)
  test.each([
    ["the file is empty", "", "model.glb"],
    ["this is not glTF", "<!doctype html>", "model.glb"],
    ["its extension is not .ply, .obj or .stl", "OFF\n", "model.off"],
    ['run "theia normalise', "Kaydara FBX Binary", "model.FBX"],
    ["Git LFS pointer", "version https://git-lfs.github.com/spec/v1\n", "model.glb"],
    ['glTF version "1.0"', '{"asset":{"version":"1.0"}}', "model.gltf"],
    ["the file is truncated", validGlb.subarray(0, -1), "model.glb"],
    ["glTF version 1", replaceByte(4, 1), "model.glb"],
    ["invalid or truncated JSON", replaceByte(20, 0), "model.glb"],
  ])("%s", (expectedMessage, bytes, name) => expectBuildFailure(writeInput(bytes, name), expectedMessage))

  test("a path that is missing, or is a directory", async () => {
    const paths = writeTetrahedron()
    await expectBuildFailure({ ...paths, input: `${paths.input}x` }, "no such file")
    await expectBuildFailure({ ...paths, input: paths.directory }, "not a file")
  })

  const requireExtension = (extension) => (model) => Object.assign(model.json, { extensionsRequired: [extension] })
  const assignTo = (getTarget, values) => (model) => Object.assign(getTarget(model.json), values)
  test.each([
    ['"VENDOR_new_geometry"', requireExtension("VENDOR_new_geometry")],
    [
      "a sparse index of accessor 0 (positions) must be less than 4, got 4",
      (model) => makeSparse(model, [4], [0, 0, 0]),
    ],
    ["takes 2 GiB or more", (model) => Object.assign(makeSparse(model, [1], [0, 0, 0]), { count: 4e9 })],
    ['the buffer "other.bin" is missing', assignTo((json) => json.buffers[0], { uri: "other.bin" })],
    ['the buffer ".." is missing', assignTo((json) => json.buffers[0], { uri: ".." })],
    ["Theia downloads nothing", assignTo((json) => json.buffers[0], { uri: "https://example.test/a.bin" })],
    ["no triangles", assignTo((json) => json.meshes[0].primitives[0], { mode: 0 })],
    ["node 0 is in the scene more than once", assignTo((json) => json.nodes[0], { children: [0] })],
    ["mesh 3 is referenced but does not exist", assignTo((json) => json.nodes[0], { mesh: 3 })],
    ["the scale of node 0", assignTo((json) => json.nodes[0], { scale: [1, null, 1] })],
    ["4000000000 elements, more than its buffer view holds", assignTo((json) => json.accessors[1], { count: 4e9 })],
    [
      "buffer view 1 ends at byte 1048, but buffer 0 has 72 bytes",
      assignTo((json) => json.bufferViews[1], { byteLength: 1000 }),
    ],
    ["a type that glTF does not allow", assignTo((json) => json.accessors[1], { componentType: FLOAT })],
    ["primitive 0 of mesh 0 has the index 4, but only 4 vertices", ({ indices }) => indices.fill(4, 11)],
  ])("%s", (expectedMessage, modifyModel) => expectBuildFailure(writeTetrahedron(modifyModel), expectedMessage))
})

test("an invalid value anywhere in the JSON is either harmless or reported without an internal error", async () => {
  function* listJsonPaths(object, path = []) {
    for (const [key, value] of Object.entries(object)) {
      yield [...path, key]
      if (typeof value === "object") yield* listJsonPaths(value, [...path, key])
    }
  }
  function createFeatureRichModel() {
    const model = createTetrahedron()
    makeSparse(model, [3], [0, 0, 9])
    model.json.nodes[0].extensions = { EXT_mesh_gpu_instancing: { attributes: { TRANSLATION: 0 } } }
    model.json.nodes.push({ mesh: 0, skin: 0, weights: [1], extensions: { KHR_node_visibility: { visible: true } } })
    model.json.scenes[0].nodes.push(1)
    model.json.skins = [{ joints: [0] }]
    model.primitive.targets = [{ POSITION: 0 }]
    const normalTexture = { index: 0, scale: 1, extensions: { KHR_texture_transform: { offset: [0, 1] } } }
    model.primitive.material = 0
    Object.assign(model.json, {
      materials: [{ name: "a", normalTexture, pbrMetallicRoughness: { baseColorFactor: [1, 1, 1, 1] } }],
      textures: [{ source: 0, sampler: 0 }],
      samplers: [{ wrapS: 10497 }],
      images: [{ uri: "a.png" }],
    })
    return model
  }
  const internalErrors = []
  const input = join(createTempDirectory(), "model.glb")
  using context = new ImportContext({})
  for (const path of listJsonPaths(createFeatureRichModel().json)) {
    for (const invalidValue of [undefined, null, -1, 0.5, 1e300, "length", [], {}, [null]]) {
      const model = createFeatureRichModel()
      const owner = path.slice(0, -1).reduce((object, key) => object[key], model.json)
      owner[path.at(-1)] = invalidValue
      writeFileSync(input, packGlb(model))
      await readScene(input, context).catch((error) => {
        if (error.name !== "Error") internalErrors.push([path, invalidValue, error.message])
      })
    }
  }

  expect(internalErrors).toEqual([])
})
