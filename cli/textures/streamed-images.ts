// Divides a build's images into those that it streams as tiles, and those that it stores as plain images.
import { MAP_NAMES, type MapName, type MaterialRecord } from "../../js/format/manifest.ts"
import { getBakeableMap } from "./bakeable-materials.ts"
import type { MaterialSet } from "./image-files.ts"

export interface PlainMap {
  material: MaterialRecord
  mapName: MapName
  imageIndex: number
}

/** If the color maps have fewer texels than this in total, they take less memory as plain images than a tile cache. */
const MIN_STREAMED_TEXEL_COUNT = 1024 ** 2

/** Returns the indices of the images to stream, unless their UVs turn out to repeat. It requires only their sizes. */
export function selectStreamedImages({ materials = [], images = [] }: MaterialSet): Set<number> {
  const imageIndices = new Set(materials.flatMap((material) => getBakeableMap(material)?.image ?? []))
  let texelCount = 0
  for (const imageIndex of imageIndices) texelCount += images[imageIndex].size[0] * images[imageIndex].size[1]
  return texelCount < MIN_STREAMED_TEXEL_COUNT ? new Set() : imageIndices
}

/** Lists the maps that load a plain image. */
export function listPlainMaps({ materials = [] }: MaterialSet, streamedImageIndices: Set<number>): PlainMap[] {
  return materials.flatMap((material) =>
    MAP_NAMES.flatMap((mapName) => {
      const imageIndex = material[mapName]?.image
      if (imageIndex === undefined) return []
      const isStreamed = mapName === "map" && getBakeableMap(material) && streamedImageIndices.has(imageIndex)
      return isStreamed ? [] : [{ material, mapName, imageIndex }]
    }),
  )
}
