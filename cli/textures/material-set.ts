// Converts the descriptions of a model's materials to manifest records, and stores their images.
import { type ImageRecord, MAP_NAMES, type MaterialRecord } from "../../js/format/manifest.ts"
import {
  DEFAULT_SAMPLER,
  IDENTITY_UV_TRANSFORM,
  type MaterialDescription,
  MaterialTable,
} from "../input/material-description.ts"
import type { MaterialSet } from "./image-files.ts"
import type { ImageStore, ImageStoreOptions } from "./image-store.ts"

export interface MergedMaterials {
  materialSet: MaterialSet
  /** The index in `materialSet.materials` of each description. */
  materialIndices: number[]
}

/** A material or texture record omits the fields that have these values. */
const DEFAULT_VALUES: Record<string, unknown> = {
  name: "",
  unlit: false,
  doubleSided: false,
  transparent: false,
  color: [1, 1, 1],
  emissive: [0, 0, 0],
  opacity: 1,
  alphaTest: 0,
  roughness: 1,
  metalness: 0,
  normalScale: 1,
  bumpScale: 1,
  aoMapIntensity: 1,
  transform: IDENTITY_UV_TRANSFORM,
  ...DEFAULT_SAMPLER,
}

const FLOAT32_DIGITS = 7
/** A normal map is drawn with this texel, which leaves the normal unchanged, until it has loaded. */
const FLAT_NORMAL_TEXEL = [128, 128, 255, 255]
/** An image is taken for a tangent-space normal map if its mean blue exceeds red and green by this factor. */
const MIN_NORMAL_MAP_BLUE_RATIO = 1.4

/** Sorts keys, removes defaults and rounds numbers, so that materials that render alike have the same JSON. */
function canonicalize<T>(value: T): T {
  if (typeof value === "number") return Number(value.toPrecision(FLOAT32_DIGITS)) as T
  if (Array.isArray(value)) return value.map(canonicalize) as T
  if (typeof value !== "object" || value === null) return value
  const entries = Object.entries(value)
    .map(([key, member]) => [key, canonicalize(member)])
    .filter(([key, member]) => member !== undefined && JSON.stringify(member) !== JSON.stringify(DEFAULT_VALUES[key]))
    .sort(([a], [b]) => (a < b ? -1 : 1))
  return Object.fromEntries(entries)
}

function removeUnusedLighting(material: MaterialDescription): MaterialDescription {
  if (!material.unlit) return material
  const { name, unlit, doubleSided, transparent, vertexColors, color, opacity, alphaTest, map, alphaMap } = material
  return { name, unlit, doubleSided, transparent, vertexColors, color, opacity, alphaTest, map, alphaMap }
}

function hasMaps(material: MaterialDescription): boolean {
  return MAP_NAMES.some((mapName) => material[mapName])
}

function removeMaps(material: MaterialDescription): MaterialDescription {
  const untextured = { ...material }
  for (const mapName of MAP_NAMES) untextured[mapName] = undefined
  // These factors are upper bounds that their maps would have scaled down.
  if (material.emissiveMap) untextured.emissive = undefined
  if (material.metalnessMap) untextured.metalness = 0
  return untextured
}

function isLikelyNormalMap({ mean: [red, green, blue] }: ImageRecord): boolean {
  return blue > MIN_NORMAL_MAP_BLUE_RATIO * Math.max(red, green)
}

function createRecord(material: MaterialDescription, imageStore: ImageStore | undefined): MaterialRecord {
  const record = { ...material } as MaterialRecord
  if (!imageStore) return canonicalize(record)
  for (const mapName of MAP_NAMES) {
    const texture = material[mapName]
    if (texture) record[mapName] = { ...texture, image: imageStore.getImageIndex(texture.image, mapName) }
  }
  // MTL specifies `bump` as a height map, but Blender and most scanners use it for normal maps.
  if (record.bumpMap && isLikelyNormalMap(imageStore.images[record.bumpMap.image])) {
    record.normalMap ??= record.bumpMap
    record.normalScale ??= record.bumpScale
    record.bumpMap = undefined
    record.bumpScale = undefined
  }
  return canonicalize(record)
}

function mergeRecords(materials: MaterialDescription[], imageStore: ImageStore | undefined): MergedMaterials {
  const table = new MaterialTable<MaterialRecord>()
  const materialIndices = materials.map((material) => table.add(createRecord(material, imageStore)))
  return { materialSet: { materials: table.materials, images: imageStore?.images }, materialIndices }
}

/**
 * Merges the materials that render alike. An undefined description is the default material. Without `imageOptions`,
 * maps are removed and reported in `ignoredFeatures`.
 */
export async function mergeMaterials(
  descriptions: (MaterialDescription | undefined)[],
  imageOptions: ImageStoreOptions | undefined,
  ignoredFeatures: Set<string>,
): Promise<MergedMaterials> {
  if (!descriptions.some(Boolean)) return { materialSet: {}, materialIndices: descriptions.map(() => 0) }
  let materials = descriptions.map((description) => removeUnusedLighting(description ?? {}))
  let imageStore: ImageStore | undefined
  if (materials.some(hasMaps)) {
    if (imageOptions) {
      // This loads sharp, which an untextured model does not need.
      const { openImageStore } = await import("./image-store.ts")
      imageStore = await openImageStore(materials, imageOptions)
    } else {
      ignoredFeatures.add("textures")
      materials = materials.map(removeMaps)
    }
  }

  let merged = mergeRecords(materials, imageStore)
  imageOptions?.checkMaterials?.(merged.materialSet)
  if (!imageStore) return merged

  await imageStore.writeFiles()
  // The images' mean colors are now known, and determine which bump maps are normal maps.
  merged = mergeRecords(materials, imageStore)
  for (const { normalMap } of merged.materialSet.materials ?? [])
    if (normalMap) imageStore.images[normalMap.image].mean = FLAT_NORMAL_TEXEL
  return merged
}
