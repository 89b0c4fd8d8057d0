// Reads a glTF material.
import type { GLTF } from "@gltf-transform/core"
import type { MapName, Point } from "../../../js/format/manifest.ts"
import type { MaterialDescription } from "../material-description.ts"
import type { GltfAsset } from "./asset.ts"
import { checkNumber, checkNumbers, getExtension, getItem } from "./json.ts"
import { getUvSetIndex, readTexture } from "./texture.ts"

export interface GltfMaterial {
  description: MaterialDescription
  /** The UV set of the material's first map, in order of importance. It is undefined if there is no map. */
  uvSetIndex?: number
}

interface SpecularGlossiness {
  diffuseFactor?: number[]
  diffuseTexture?: GLTF.ITextureInfo
  glossinessFactor?: number
  specularGlossinessTexture?: GLTF.ITextureInfo
}

type MetallicRoughness = GLTF.IMaterialPbrMetallicRoughness

/** Older scans use the specular-glossiness model, whose diffuse part is converted. */
function getMetallicRoughness(material: GLTF.IMaterial, ignoredFeatures: Set<string>): MetallicRoughness {
  const legacyModel = getExtension<SpecularGlossiness>(material, "KHR_materials_pbrSpecularGlossiness")
  if (!legacyModel) return material.pbrMetallicRoughness ?? {}
  ignoredFeatures.add("specular colors and maps")
  // With a map, the factor is only an upper bound. Using it would make the entire surface as glossy as that.
  const glossiness = legacyModel.specularGlossinessTexture
    ? 0
    : checkNumber(legacyModel.glossinessFactor ?? 1, "a glossiness factor")
  return {
    baseColorFactor: legacyModel.diffuseFactor,
    baseColorTexture: legacyModel.diffuseTexture,
    metallicFactor: 0,
    roughnessFactor: 1 - glossiness,
  }
}

/** Reads everything but the maps. `label` names the material in error messages. */
function readFactors(material: GLTF.IMaterial, pbr: MetallicRoughness, label: string): MaterialDescription {
  const [red, green, blue, alpha] = checkNumbers(pbr.baseColorFactor ?? [1, 1, 1, 1], 4, `the base color of ${label}`)
  const isBlended = material.alphaMode === "BLEND"
  const isMasked = material.alphaMode === "MASK"
  const emission = getExtension<{ emissiveStrength?: number }>(material, "KHR_materials_emissive_strength")
  const emissiveStrength = checkNumber(emission?.emissiveStrength ?? 1, `the emissive strength of ${label}`)
  const emissiveFactor = checkNumbers(material.emissiveFactor ?? [0, 0, 0], 3, `the emissive color of ${label}`)
  return {
    name: typeof material.name === "string" ? material.name : undefined,
    unlit: getExtension(material, "KHR_materials_unlit") !== undefined,
    doubleSided: material.doubleSided === true,
    transparent: isBlended,
    color: [red, green, blue],
    opacity: isBlended || isMasked ? alpha : 1,
    alphaTest: isMasked ? checkNumber(material.alphaCutoff ?? 0.5, `the alpha cutoff of ${label}`) : 0,
    roughness: checkNumber(pbr.roughnessFactor ?? 1, `the roughness of ${label}`),
    metalness: checkNumber(pbr.metallicFactor ?? 1, `the metalness of ${label}`),
    emissive: emissiveFactor.map((component) => component * emissiveStrength) as Point,
    normalScale: checkNumber(material.normalTexture?.scale ?? 1, `the normal scale of ${label}`),
    aoMapIntensity: checkNumber(material.occlusionTexture?.strength ?? 1, `the occlusion strength of ${label}`),
  }
}

/** A build has one UV set, so maps that use another set than the material's first map are ignored. */
export function readMaterial(asset: GltfAsset, index: number): GltfMaterial {
  const { ignoredFeatures } = asset.context
  const material = getItem(asset.json.materials, index, "material")
  const pbr = getMetallicRoughness(material, ignoredFeatures)
  const description = readFactors(material, pbr, `material ${index}`)
  const maps: [MapName, GLTF.ITextureInfo | undefined][] = [["map", pbr.baseColorTexture]]
  if (!description.unlit) {
    maps.push(
      ["emissiveMap", material.emissiveTexture],
      ["normalMap", material.normalTexture],
      ["roughnessMap", pbr.metallicRoughnessTexture],
      ["metalnessMap", pbr.metallicRoughnessTexture],
      ["aoMap", material.occlusionTexture],
    )
  }
  let uvSetIndex: number | undefined
  for (const [mapName, textureInfo] of maps) {
    if (!textureInfo) continue
    uvSetIndex ??= getUvSetIndex(textureInfo)
    if (getUvSetIndex(textureInfo) === uvSetIndex) description[mapName] = readTexture(asset, textureInfo)
    else ignoredFeatures.add("maps on additional UV sets")
    // Without its map, the emissive factor would light the entire surface.
    if (mapName === "emissiveMap" && !description.emissiveMap) description.emissive = undefined
  }
  return { description, uvSetIndex }
}
