// Tests that a glTF file is built as a viewer shows it when no animation plays.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { NodeIO } from "@gltf-transform/core"
import { KHRDracoMeshCompression } from "@gltf-transform/extensions"
import draco from "draco3dgltf"
import sharp from "sharp"
import { describe, expect, test } from "vitest"
import { getMaxTexelsPerUv } from "../../cli/textures/uv-precision.ts"
import { buildWithReport, expectBuildFailure } from "./support/cli.js"
import { createTetrahedron, FLOAT, packGlb, UNSIGNED_SHORT, writeInput, writeTetrahedron } from "./support/glb.js"
import { listPrimitives, runLod } from "./support/lod.js"
import { closeToPoint } from "./support/matchers.js"

const QUARTER_TURN_ABOUT_Z = [0, 0, Math.SQRT1_2, Math.SQRT1_2]
const HIDDEN = { KHR_node_visibility: { visible: false } }
const png = await sharp({ create: { width: 4, height: 4, channels: 3, background: "red" } })
  .png()
  .toBuffer()

const repeatForVertices = (element) => [...element, ...element, ...element, ...element]
const createTranslation = (x, y, z) => [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, x, y, z, 1]
const readManifest = (directory) => JSON.parse(readFileSync(join(directory, "manifest.json"), "utf8"))

/** Adds an accessor with an element for each vertex, and returns its index. */
function addUint16Accessor({ json, addBufferView }, values, type, normalized = false) {
  const bufferView = addBufferView(Uint16Array.from(values))
  return json.accessors.push({ bufferView, componentType: UNSIGNED_SHORT, type, count: 4, normalized }) - 1
}

function addConstantAccessor({ addAccessor }, element) {
  return addAccessor(Float32Array.from(repeatForVertices(element)), `VEC${element.length}`)
}

/** Gives every vertex the same four joints and weights. */
function addInfluenceSet(model, setIndex, joints, weights) {
  model.primitive.attributes[`JOINTS_${setIndex}`] = addUint16Accessor(model, repeatForVertices(joints), "VEC4")
  model.primitive.attributes[`WEIGHTS_${setIndex}`] = addConstantAccessor(model, weights)
}

/** Skins node 0 with the new `jointNodes`, which are not in the scene. */
function addSkin({ json }, jointNodes) {
  json.skins = [{ joints: jointNodes.map((node) => json.nodes.push(node) - 1) }]
  json.nodes[0].skin = 0
}

function addPositionTargets(model, ...displacements) {
  model.primitive.targets = displacements.map((vector) => ({ POSITION: addConstantAccessor(model, vector) }))
}

function addTexturedMaterial({ json, addBufferView }, mapTransform, normalMapTransform) {
  const createTextureInfo = (transform) => transform && { index: 0, extensions: { KHR_texture_transform: transform } }
  const pbrMetallicRoughness = { baseColorTexture: createTextureInfo(mapTransform) }
  json.images ??= [{ bufferView: addBufferView(png), mimeType: "image/png" }]
  json.textures = [{ source: 0 }]
  json.materials ??= []
  return json.materials.push({ pbrMetallicRoughness, normalTexture: createTextureInfo(normalMapTransform) }) - 1
}

/** Resolves to the primitives of the unsimplified level that `theia lod` writes. */
async function readSourceLevel(modifyModel, flags = []) {
  const { tiles } = await runLod(writeTetrahedron(modifyModel).input, ["--errors", "0", ...flags])
  return listPrimitives(tiles[0].levels[0])
}

describe("the build has the bounds of the rest pose", () => {
  const cases = {
    "a hidden node hides its descendants, even those that are marked visible": {
      modifyModel({ json }) {
        json.nodes.push(
          { mesh: 0, translation: [10, 0, 0], children: [2], extensions: HIDDEN },
          { mesh: 0, translation: [10, 0, 0], extensions: { KHR_node_visibility: { visible: true } } },
        )
        json.scenes[0].nodes.push(1)
        json.extensionsRequired = ["KHR_node_visibility"]
      },
      min: [0, 0, 0],
      max: [1, 2, 4],
    },
    "CESIUM_RTC translates after the node transforms": {
      modifyModel({ json }) {
        json.nodes[0].scale = [2, 2, 2]
        json.extensions = { CESIUM_RTC: { center: [500000.125, 5400000, 30] } }
        json.extensionsRequired = ["CESIUM_RTC"]
      },
      min: [500000.125, 5400000, 30],
      max: [500002.125, 5400004, 38],
    },
    "a skin applies the inverse bind matrix and the hidden joint's ancestors, and not its node's transform": {
      modifyModel(model) {
        const { json, addBufferView } = model
        addSkin(model, [{ translation: [5, 0, 0], extensions: HIDDEN }])
        addInfluenceSet(model, 0, [0, 9, 9, 9], [1, 0, 0, 0])
        json.nodes[0].translation = [100, 0, 0]
        json.scenes[0].nodes.push(json.nodes.push({ rotation: QUARTER_TURN_ABOUT_Z, children: [1] }) - 1)
        const bufferView = addBufferView(Float32Array.from(createTranslation(-2, 0, 0)))
        json.skins[0].inverseBindMatrices =
          json.accessors.push({ bufferView, componentType: FLOAT, type: "MAT4", count: 1 }) - 1
      },
      min: [-2, 3, 0],
      max: [0, 4, 4],
    },
    "the weights of all influence sets are normalized together": {
      modifyModel(model) {
        addSkin(model, [{ translation: [8, 0, 0] }, { translation: [0, 8, 0] }])
        addInfluenceSet(model, 0, [0, 0, 0, 0], [0.25, 0.125, 0, 0])
        addInfluenceSet(model, 1, [0, 0, 0, 1], [0, 0, 0, 0.125])
      },
      min: [6, 2, 0],
      max: [7, 4, 4],
    },
    "a primitive without joints keeps the transform of its skinned node": {
      modifyModel(model) {
        addSkin(model, [{ translation: [8, 0, 0] }])
        model.json.nodes[0].translation = [0, 0, 1]
      },
      min: [0, 0, 1],
      max: [1, 2, 5],
    },
    "a node's morph weights override its mesh's": {
      modifyModel(model) {
        addPositionTargets(model, [10, 0, 0], [0, 10, 0])
        model.json.meshes[0].weights = [0.5, 0]
        model.json.scenes[0].nodes.push(model.json.nodes.push({ mesh: 0, weights: [0, -1] }) - 1)
      },
      triangles: 8,
      min: [0, -10, 0],
      max: [6, 2, 4],
    },
    "morph targets may be sparse and quantized, or have no data": {
      modifyModel({ json, primitive, addAccessor, addBufferView }) {
        const sparseIndex = addAccessor(Int16Array.of(0, 0, -32767), "VEC3")
        const { bufferView, ...layout } = json.accessors[sparseIndex]
        const indices = { bufferView: addBufferView(Uint16Array.of(3)), componentType: UNSIGNED_SHORT }
        json.accessors[sparseIndex] = { ...layout, count: 4, sparse: { count: 1, indices, values: { bufferView } } }
        primitive.targets = [{ POSITION: sparseIndex }, { POSITION: json.accessors.push({ ...layout, count: 4 }) - 1 }]
        json.meshes[0].weights = [0.5, 1]
      },
      min: [0, 0, 0],
      max: [1, 2, 3.5],
    },
    "morph targets apply before the skin": {
      modifyModel(model) {
        addPositionTargets(model, [1, 0, 0])
        model.json.meshes[0].weights = [1]
        addSkin(model, [{ scale: [3, 1, 1] }])
        addInfluenceSet(model, 0, [0, 0, 0, 0], [1, 0, 0, 0])
      },
      min: [3, 0, 0],
      max: [6, 2, 4],
    },
  }
  test.each(Object.entries(cases))("%s", async (_, { modifyModel, triangles = 4, min, max }) => {
    const { input, outputDirectory } = writeTetrahedron(modifyModel)
    expect(await buildWithReport(input, outputDirectory)).toMatchObject({
      triangles,
      bounds: { min: closeToPoint(min), max: closeToPoint(max) },
    })
  })

  test("joints and weights may be compressed with Draco", async () => {
    const model = createTetrahedron()
    addSkin(model, [{}, { translation: [8, 0, 0] }])
    addInfluenceSet(model, 0, [1, 0, 0, 0], [1, 0, 0, 0])
    const encoders = { "draco3d.encoder": await draco.createEncoderModule() }
    const io = new NodeIO().registerExtensions([KHRDracoMeshCompression]).registerDependencies(encoders)
    const document = await io.readBinary(packGlb(model))
    document.createExtension(KHRDracoMeshCompression).setRequired(true)
    const { input, outputDirectory } = writeInput(await io.writeBinary(document))
    expect((await buildWithReport(input, outputDirectory)).bounds.min).toEqual(closeToPoint([8, 0, 0]))
  })
})

test("the materials and images of hidden nodes are not published", async () => {
  const { input, outputDirectory } = writeTetrahedron((model) => {
    const { json, primitive } = model
    json.meshes.push({ primitives: [{ ...primitive, material: addTexturedMaterial(model, {}) }] })
    json.scenes[0].nodes.push(json.nodes.push({ mesh: 1, extensions: HIDDEN }) - 1)
  })
  expect((await buildWithReport(input, outputDirectory)).leftOut).toEqual(["hidden nodes"])
  const { materials, images } = readManifest(outputDirectory)
  expect({ materials, images }).toEqual({})
})

test("normals, UVs and colors are morphed, and normals are then skinned", async () => {
  const [primitive] = await readSourceLevel((model) => {
    const createAttributes = (normal, uv, color) => ({
      NORMAL: addConstantAccessor(model, normal),
      TEXCOORD_0: addConstantAccessor(model, uv),
      COLOR_0: addConstantAccessor(model, color),
    })
    Object.assign(model.primitive.attributes, createAttributes([0, 0, 1], [0.25, 0.5], [1, 0, 0]))
    model.primitive.targets = [createAttributes([2, 0, -2], [0.5, 0.5], [-2, 2, 0])]
    model.json.meshes[0].weights = [0.5]
    addSkin(model, [{ rotation: QUARTER_TURN_ABOUT_Z }])
    addInfluenceSet(model, 0, [0, 0, 0, 0], [1, 0, 0, 0])
  })
  expect(primitive.getAttribute("NORMAL").getElement(0, [])).toEqual(closeToPoint([0, 1, 0]))
  expect(primitive.getAttribute("TEXCOORD_0").getElement(0, [])).toEqual(closeToPoint([0.5, 0.75]))
  expect(primitive.getAttribute("COLOR_0").getElement(0, [])).toEqual(closeToPoint([0, 1, 0, 1]))
})

describe("integer UVs", () => {
  test.each([
    ["12 bits of a normalized integer", 4095, true, 65535 / 4095],
    ["unnormalized", 65535, false, 1 / 65535],
  ])("%s are dequantized, and each map keeps the rest of its transform", async (_, maxValue, normalized, scale) => {
    function modifyModel(model) {
      const uvs = repeatForVertices([maxValue, maxValue / 3])
      model.primitive.attributes.TEXCOORD_0 = addUint16Accessor(model, uvs, "VEC2", normalized)
      const mapTransform = { scale: [scale, scale], offset: [0, 0.5] }
      model.primitive.material = addTexturedMaterial(model, mapTransform, { scale: [2 * scale, 2 * scale] })
    }
    const [primitive] = await readSourceLevel(modifyModel, ["--no-textures"])
    expect(primitive.getAttribute("TEXCOORD_0").getElement(0, [])).toEqual(closeToPoint([1, 1 / 3 + 0.5]))

    const { input, outputDirectory } = writeTetrahedron(modifyModel)
    await buildWithReport(input, outputDirectory)
    const [{ map, normalMap }] = readManifest(outputDirectory).materials
    expect(map.transform).toBeUndefined()
    expect(normalMap.transform).toEqual([2, 0, 0, 0, 2, -1])
  })

  test("that two materials share are dequantized for each", async () => {
    const primitives = await readSourceLevel((model) => {
      const { json, primitive } = model
      primitive.attributes.TEXCOORD_0 = addUint16Accessor(model, repeatForVertices([1, 1]), "VEC2")
      primitive.material = addTexturedMaterial(model, { scale: [0.25, 0.25] })
      const material = addTexturedMaterial(model, { scale: [0.5, 0.5] })
      json.materials[material].doubleSided = true
      json.meshes[0].primitives.push({ ...primitive, material })
    })
    expect(primitives.map((primitive) => primitive.getAttribute("TEXCOORD_0").getArray()[0])).toEqual([0.25, 0.5])
  })
})

test.each([
  [undefined, 2048],
  [[0.5, 0, 9, 0, 0.5, 9], 2048],
  [[1, 0, 0, 0, -20, 0], 20480],
  [[3, 4, 0, -4, 3, 0], 14336],
])("with the UV transform %j, a UV unit spans %i texels of a 2048 x 1024 map", (transform, texelCount) => {
  const materialSet = { materials: [{ aoMap: { image: 0, transform } }], images: [{ size: [2048, 1024] }] }
  expect(getMaxTexelsPerUv(materialSet)).toBe(texelCount)
})

test.each([
  ["hides every mesh", ({ json }) => Object.assign(json.nodes[0], { extensions: HIDDEN })],
  ["the center of CESIUM_RTC", ({ json }) => Object.assign(json, { extensions: { CESIUM_RTC: { center: [1] } } })],
  [
    "has the joint index 1, but only 1 joints",
    (model) => {
      addSkin(model, [{}])
      addInfluenceSet(model, 0, [0, 1, 0, 0], [0.5, 0.5, 0, 0])
    },
  ],
  [
    "fewer position displacements than positions: expected 4, got 3",
    (model) => {
      addPositionTargets(model, [1, 0, 0])
      model.json.accessors.at(-1).count = 3
      model.json.meshes[0].weights = [1]
    },
  ],
])("invalid input is rejected: %s", (expectedMessage, modifyModel) =>
  expectBuildFailure(writeTetrahedron(modifyModel), expectedMessage),
)
