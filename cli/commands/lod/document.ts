// Assembles one level as a glTF document.
import { Document, type GLTF, type TypedArray } from "@gltf-transform/core"
import type { MaterialRecord } from "../../../js/format/manifest.ts"
import type { UvTransform } from "../../input/material-description.ts"
import type { LodChain } from "../../native/protocol.ts"
import { GltfMaterialFactory, getCommonUvTransform } from "./materials.ts"
import { readPrimitives } from "./primitives.ts"
import type { LevelImage, LevelImageCache } from "./textures.ts"

export interface LevelContent {
  tileName: string
  chain: LodChain
  /** The file that the native tool wrote for the level. */
  geometryBytes: Uint8Array<ArrayBuffer>
  geometricError: number
  materials: MaterialRecord[] | undefined
  imageCache: LevelImageCache
  /** The texture of a baked level, to which its UVs refer. */
  bakedImage: LevelImage | undefined
}

function applyUvTransform(uvs: Float32Array, [a, b, c, d, e, f]: UvTransform): void {
  for (let i = 0; i < uvs.length; i += 2) {
    const u = uvs[i]
    const v = uvs[i + 1]
    uvs[i] = a * u + b * v + c
    uvs[i + 1] = d * u + e * v + f
  }
}

export async function createLevelDocument(content: LevelContent): Promise<Document> {
  const { tileName, chain, geometricError, bakedImage } = content
  const document = new Document()
  const buffer = document.createBuffer()
  const mesh = document.createMesh(tileName)
  const createAccessor = (type: GLTF.AccessorType, array: TypedArray) =>
    document.createAccessor("", buffer).setType(type).setArray(array)
  const materialFactory = new GltfMaterialFactory(document, content.imageCache)

  for (const { materialIndex, positions, normals, uvs, colors, indices } of readPrimitives(
    content.geometryBytes,
    chain,
  )) {
    // Every primitive gets a material, because glTF's default one is fully metallic.
    const record = content.materials?.[materialIndex] ?? {}
    const primitive = document
      .createPrimitive()
      .setIndices(createAccessor("SCALAR", indices))
      .setAttribute("POSITION", createAccessor("VEC3", positions))
      .setAttribute("NORMAL", createAccessor("VEC3", normals))
    if (uvs) {
      const uvTransform = bakedImage ? undefined : getCommonUvTransform(record)
      if (uvTransform) applyUvTransform(uvs, uvTransform)
      primitive.setAttribute("TEXCOORD_0", createAccessor("VEC2", uvs))
    }
    if (colors && record.vertexColors !== false)
      primitive.setAttribute("COLOR_0", createAccessor("VEC4", colors).setNormalized(true))

    const material = materialFactory.createUntextured(record)
    // glTF allows no maps on a primitive without UVs.
    if (bakedImage) materialFactory.addBakedTexture(material, bakedImage)
    else if (uvs) await materialFactory.addMaps(material, record)
    mesh.addPrimitive(primitive.setMaterial(material))
  }
  const scene = document.createScene()
  scene.addChild(document.createNode(tileName).setMesh(mesh).setTranslation(chain.origin))
  // three.js exposes the scene's extras as its userData.
  scene.setExtras({ geometricError })
  document.getRoot().setDefaultScene(scene).setExtras({ geometricError })
  return document
}
