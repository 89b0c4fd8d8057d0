// KHR_mesh_quantization stores UVs as integers, and folds the scale and offset that restore them into each map's
// KHR_texture_transform. This module moves them back to the UVs, whose range and precision the builder assumes to be
// those of image coordinates.
import { MAP_NAMES } from "../../../js/format/manifest.ts"
import { IDENTITY_UV_TRANSFORM, type MaterialDescription, type UvTransform } from "../material-description.ts"

/** A UV is `scale * stored value + offset`. */
export interface UvDequantization {
  scale: [u: number, v: number]
  offset: [u: number, v: number]
}

/** Returns the invertible part of `transform` that precedes any rotation, so that the remainder has no shear. */
function getDequantization([a, b, offsetU, d, e, offsetV]: UvTransform): UvDequantization {
  if (b === 0 && d === 0) return { scale: [a || 1, e || 1], offset: [offsetU, offsetV] }
  return { scale: [Math.hypot(a, d) || 1, Math.hypot(b, e) || 1], offset: [0, 0] }
}

/** Returns `transform` times the inverse of the dequantization. */
function removeDequantization(transform: UvTransform, { scale, offset }: UvDequantization): UvTransform {
  function convertRow([u, v, translation]: number[]): [number, number, number] {
    const uFactor = u / scale[0]
    const vFactor = v / scale[1]
    return [uFactor, vFactor, translation - uFactor * offset[0] - vFactor * offset[1]]
  }
  return [...convertRow(transform.slice(0, 3)), ...convertRow(transform.slice(3))]
}

/**
 * Takes the dequantization from the transform of the material's first map, and changes the transforms of all its maps
 * so that they sample the same texels with dequantized UVs. Returns undefined if there is no map.
 */
export function extractUvDequantization(material: MaterialDescription): UvDequantization | undefined {
  const textures = MAP_NAMES.flatMap((mapName) => material[mapName] ?? [])
  if (textures.length === 0) return undefined
  const dequantization = getDequantization(textures[0].transform ?? IDENTITY_UV_TRANSFORM)
  for (const texture of textures)
    texture.transform = removeDequantization(texture.transform ?? IDENTITY_UV_TRANSFORM, dequantization)
  return dequantization
}
