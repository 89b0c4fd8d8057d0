// Converts a manifest's material records to glTF materials.
import type { Document, GLTF, Material, Texture, TextureInfo, vec3 } from "@gltf-transform/core"
import { KHRMaterialsEmissiveStrength, KHRMaterialsUnlit, KHRTextureTransform } from "@gltf-transform/extensions"
import { MAP_NAMES, type MaterialRecord, type TextureRecord } from "../../../js/format/manifest.ts"
import { DEFAULT_SAMPLER, GL, IDENTITY_UV_TRANSFORM, type UvTransform } from "../../input/material-description.ts"
import { usesAlpha } from "../../textures/bakeable-materials.ts"
import type { ChannelSources, LevelImage, LevelImageCache } from "./textures.ts"

/** A texture of a glTF material. `texture` supplies its sampler and UV transform, and is undefined if it is unused. */
interface TextureSlot {
  name: "BaseColor" | "MetallicRoughness" | "Emissive" | "Normal" | "Occlusion"
  texture: TextureRecord | undefined
  sources: ChannelSources
}

function clampToUnit(value: number): number {
  return Math.min(Math.max(value, 0), 1)
}

/** Returns the transform of the material's maps if all have the same. It is applied to the UVs, for every viewer. */
export function getCommonUvTransform(record: MaterialRecord): UvTransform | undefined {
  const textures = MAP_NAMES.flatMap((mapName) => record[mapName] ?? [])
  const transforms = textures.map(({ transform }) => transform ?? IDENTITY_UV_TRANSFORM)
  return transforms.every((transform) => transform.join() === transforms[0].join()) ? transforms[0] : undefined
}

/** glTF packs opacity into the base color's alpha, and roughness and metalness into one image's green and blue. */
function listTextureSlots(record: MaterialRecord): TextureSlot[] {
  const { map, alphaMap, emissiveMap, normalMap, aoMap, roughnessMap, metalnessMap } = record
  const isAlreadyPacked = roughnessMap?.image === metalnessMap?.image
  return [
    {
      name: "BaseColor",
      texture: map ?? alphaMap,
      sources: { base: map?.image, alpha: alphaMap?.image, usesBaseAlpha: usesAlpha(record) },
    },
    {
      name: "MetallicRoughness",
      texture: roughnessMap ?? metalnessMap,
      sources: isAlreadyPacked
        ? { base: roughnessMap?.image }
        : { green: roughnessMap?.image, blue: metalnessMap?.image },
    },
    { name: "Emissive", texture: emissiveMap, sources: { base: emissiveMap?.image } },
    { name: "Normal", texture: normalMap, sources: { base: normalMap?.image } },
    { name: "Occlusion", texture: aoMap, sources: { base: aoMap?.image } },
  ]
}

function setSampler(textureInfo: TextureInfo, sampler: Partial<TextureRecord>): void {
  textureInfo
    .setWrapS((sampler.wrapS ?? DEFAULT_SAMPLER.wrapS) as GLTF.TextureWrapMode)
    .setWrapT((sampler.wrapT ?? DEFAULT_SAMPLER.wrapT) as GLTF.TextureWrapMode)
    .setMagFilter((sampler.magFilter ?? DEFAULT_SAMPLER.magFilter) as GLTF.TextureMagFilter)
    .setMinFilter((sampler.minFilter ?? DEFAULT_SAMPLER.minFilter) as GLTF.TextureMinFilter)
}

/** Creates the materials and textures of one document. */
export class GltfMaterialFactory {
  readonly #document: Document
  readonly #imageCache: LevelImageCache
  readonly #textures = new Map<LevelImage, Texture>()

  constructor(document: Document, imageCache: LevelImageCache) {
    this.#document = document
    this.#imageCache = imageCache
  }

  createUntextured(record: MaterialRecord): Material {
    const document = this.#document
    const { color = [1, 1, 1], emissive = [0, 0, 0], opacity = 1, alphaTest = 0, roughness = 1, metalness = 0 } = record
    const emissiveStrength = Math.max(...emissive, 1)
    const material = document
      .createMaterial(record.name)
      .setBaseColorFactor([...(color.map(clampToUnit) as vec3), clampToUnit(opacity)])
      .setEmissiveFactor(emissive.map((component) => clampToUnit(component / emissiveStrength)) as vec3)
      .setRoughnessFactor(clampToUnit(roughness))
      .setMetallicFactor(clampToUnit(metalness))
      .setDoubleSided(record.doubleSided ?? false)
    if (record.transparent) material.setAlphaMode("BLEND")
    else if (alphaTest > 0) material.setAlphaMode("MASK").setAlphaCutoff(alphaTest)
    if (record.unlit)
      material.setExtension("KHR_materials_unlit", document.createExtension(KHRMaterialsUnlit).createUnlit())
    if (emissiveStrength > 1) {
      const property = document.createExtension(KHRMaterialsEmissiveStrength).createEmissiveStrength()
      material.setExtension("KHR_materials_emissive_strength", property.setEmissiveStrength(emissiveStrength))
    }
    return material
  }

  addBakedTexture(material: Material, image: LevelImage): void {
    material.setBaseColorTexture(this.#getTexture(image))
    setSampler(material.getBaseColorTextureInfo() as TextureInfo, { wrapS: GL.CLAMP_TO_EDGE, wrapT: GL.CLAMP_TO_EDGE })
  }

  async addMaps(material: Material, record: MaterialRecord): Promise<void> {
    const slots = listTextureSlots(record)
    const images = await Promise.all(slots.map(({ texture, sources }) => texture && this.#imageCache.getImage(sources)))
    const isTransformInUvs = getCommonUvTransform(record) !== undefined
    for (const [i, { name, texture }] of slots.entries()) {
      const image = images[i]
      if (!texture || !image) continue
      material[`set${name}Texture`](this.#getTexture(image))
      const textureInfo = material[`get${name}TextureInfo`]() as TextureInfo
      setSampler(textureInfo, texture)
      if (texture.transform && !isTransformInUvs) this.#setTextureTransform(textureInfo, texture.transform)
    }
    material.setNormalScale(record.normalScale ?? 1).setOcclusionStrength(clampToUnit(record.aoMapIntensity ?? 1))
  }

  #getTexture(image: LevelImage): Texture {
    return this.#textures.getOrInsertComputed(image, () =>
      this.#document.createTexture().setImage(image.bytes).setMimeType(image.mimeType),
    )
  }

  /** Decomposes the matrix. This is the inverse of `composeUvTransform` in input/gltf/texture.ts. */
  #setTextureTransform(textureInfo: TextureInfo, [a, b, offsetU, d, e, offsetV]: UvTransform): void {
    const angle = Math.atan2(0 - d, a)
    const property = this.#document
      .createExtension(KHRTextureTransform)
      .createTransform()
      .setOffset([offsetU, offsetV])
      .setRotation(angle)
      .setScale([Math.hypot(a, d), b * Math.sin(angle) + e * Math.cos(angle)])
    textureInfo.setExtension("KHR_texture_transform", property)
  }
}
