// Decides which materials can have their color maps streamed or baked, and describes them to the native tool.
import { MAP_NAMES, type MaterialRecord, type TextureRecord } from "../../js/format/manifest.ts"
import { GL, IDENTITY_UV_TRANSFORM } from "../input/material-description.ts"
import type { TextureMaterialFields } from "../native/protocol.ts"

/** Returns whether the material's alpha affects rendering. An opaque material shows a texel's color whatever its alpha. */
export function usesAlpha({ transparent, alphaTest }: Pick<MaterialRecord, "transparent" | "alphaTest">): boolean {
  return Boolean(transparent || alphaTest)
}

/** Returns the material's color map if it qualifies. Tiles and baked colors have no alpha, and are filtered linearly. */
export function getBakeableMap(material: MaterialRecord): TextureRecord | undefined {
  const { map, alphaMap } = material
  const isOpaque = !usesAlpha(material) && !alphaMap
  return isOpaque && map?.magFilter !== GL.NEAREST ? map : undefined
}

/** Returns `material` without its name, color map and bump map, or undefined if another map still needs its UVs. */
export function removeUvDependencies(material: MaterialRecord): MaterialRecord | undefined {
  const { name, map, bumpMap, bumpScale, ...remainder } = material
  return MAP_NAMES.some((mapName) => mapName in remainder) ? undefined : remainder
}

export function getMaterialFields(
  material: MaterialRecord,
  indices: Pick<TextureMaterialFields, "mapIndex" | "bakedMaterialIndex"> = {},
): TextureMaterialFields {
  return {
    ...indices,
    ignoresVertexColors: material.vertexColors === false,
    uvTransform: material.map?.transform ?? IDENTITY_UV_TRANSFORM,
  }
}
