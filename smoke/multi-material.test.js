// Compares a model that has several materials with GLTFLoader's meshes.
import { Document, NodeIO } from "@gltf-transform/core"
import { KHRMaterialsUnlit, KHRTextureTransform } from "@gltf-transform/extensions"
import sharp from "sharp"
import { describe, expect, test } from "vitest"
import { createSampleMesh } from "../test/fixtures/sample.ts"
import { buildModel } from "./support/models.js"
import { oldestAndNewestThree, openTestScene } from "./support/test-scene.js"

/** Writes the knot in six segments, each with a different kind of material, with vertex colors and repeating UVs. */
async function writeMultiMaterialKnot(path) {
  const { positions, normals, uvs, indices } = createSampleMesh({ triangles: 12_000, uvs: true })
  const document = new Document()
  const buffer = document.createBuffer()
  const createAccessor = (type, array) => document.createAccessor().setType(type).setArray(array).setBuffer(buffer)
  const texels = Uint8Array.from({ length: 4 * 8 * 8 }, (_, i) =>
    i % 4 === 3 ? 255 * ((i >> 4) & 1) : 60 + ((i * 37) % 190),
  )
  const image = await sharp(texels, { raw: { width: 8, height: 8, channels: 4 } })
    .png()
    .toBuffer()
  const texture = document.createTexture().setImage(image).setMimeType("image/png")
  const createMaterial = () => document.createMaterial().setMetallicFactor(0)
  const materials = [
    createMaterial().setBaseColorFactor([0.9, 0.3, 0.2, 1]),
    createMaterial().setBaseColorTexture(texture),
    createMaterial().setBaseColorTexture(texture).setAlphaMode("MASK").setDoubleSided(true),
    createMaterial().setEmissiveFactor([0, 0.5, 0]).setEmissiveTexture(texture),
    createMaterial().setExtension("KHR_materials_unlit", document.createExtension(KHRMaterialsUnlit).createUnlit()),
    createMaterial().setRoughnessFactor(0.4).setBaseColorFactor([0.2, 0.3, 0.9, 1]),
  ]
  const transform = document
    .createExtension(KHRTextureTransform)
    .createTransform()
    .setScale([2, 1])
    .setOffset([0.3, 0.1])
  materials[1].getBaseColorTextureInfo().setExtension("KHR_texture_transform", transform)
  const attributes = {
    POSITION: createAccessor("VEC3", positions),
    NORMAL: createAccessor("VEC3", normals),
    TEXCOORD_0: createAccessor(
      "VEC2",
      uvs.map((value, i) => (i % 2 ? value : 6 * value - 2)),
    ),
    COLOR_0: createAccessor(
      "VEC3",
      positions.map((value) => 0.6 + 0.4 * Math.sin(2 * value)),
    ),
  }
  const mesh = document.createMesh()
  for (const [i, material] of materials.entries()) {
    const [first, end] = [i, i + 1].map((k) => 3 * Math.round((k * indices.length) / 18))
    const primitive = document
      .createPrimitive()
      .setMaterial(material)
      .setIndices(createAccessor("SCALAR", indices.slice(first, end)))
    for (const [name, values] of Object.entries(attributes)) primitive.setAttribute(name, values)
    mesh.addPrimitive(primitive)
  }
  document.createScene().addChild(document.createNode().setMesh(mesh))
  await new NodeIO().registerExtensions([KHRMaterialsUnlit, KHRTextureTransform]).write(path, document)
}

describe.each(oldestAndNewestThree)("on %s", (three) => {
  test.each(["compact", "ranges"])("a build's own materials look as GLTFLoader's do, drawn as %s", async (drawMode) => {
    const { testScene } = await openTestScene({
      three,
      models: { model: await buildModel("patchwork", writeMultiMaterialKnot) },
    })
    const { psnr, holes, materials } = await testScene.evaluate(async (testScene, drawMode) => {
      await Promise.all([testScene.load({ pixelError: 0.1, drawMode }), testScene.loadSource()])
      await testScene.renderUntilSettled()
      const materials = new Set()
      for (let x = -1; x < 1; x += 0.05)
        for (let y = -1; y < 1; y += 0.05) {
          const raycaster = new testScene.THREE.Raycaster()
          raycaster.setFromCamera({ x, y }, testScene.camera)
          for (const { face } of raycaster.intersectObject(testScene.mesh)) materials.add(face.materialIndex)
        }
      return { ...testScene.compareWithSource({ keepsMaterials: true }), materials: materials.size }
    }, drawMode)
    expect([holes, materials]).toEqual([0, 6])
    expect(psnr).toBeGreaterThan(36)
  })
})
