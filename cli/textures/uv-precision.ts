// Determines how finely a build must quantize its UVs.
import { MAP_NAMES } from "../../js/format/manifest.ts"
import { IDENTITY_UV_TRANSFORM } from "../input/material-description.ts"
import type { MaterialSet } from "./image-files.ts"

/** The native tool reads the result as a uint32. */
const MAX_TEXELS_PER_UV = 2 ** 32 - 1

/**
 * Returns the most texels by which a lookup in any map moves along an image axis when u and v each change by 1. It is
 * at least the longest side of any image, because a program may apply the image without its transform.
 */
export function getMaxTexelsPerUv({ materials = [], images = [] }: MaterialSet): number {
  let maxTexels = 0
  for (const material of materials) {
    for (const { image, transform } of MAP_NAMES.flatMap((mapName) => material[mapName] ?? [])) {
      const [width, height] = images[image].size
      const [a, b, , d, e] = (transform ?? IDENTITY_UV_TRANSFORM).map(Math.abs)
      maxTexels = Math.max(maxTexels, width * Math.max(a + b, 1), height * Math.max(d + e, 1))
    }
  }
  return Math.min(Math.round(maxTexels), MAX_TEXELS_PER_UV)
}
