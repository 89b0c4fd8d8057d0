// Rejects materials and images that exceed a limit of the manifest, before the long stages of a build.
import { MAX_FILE_BYTES, MAX_FILES_PER_IMAGE, MAX_IMAGE_COUNT } from "../../js/format/limits.ts"
import { formatCount } from "../support/text-format.ts"
import type { MaterialSet } from "./image-files.ts"
import { listPlainMaps, selectStreamedImages } from "./streamed-images.ts"

/** The images need not have been stored yet, but the size of an image is checked only once it has been. */
export function checkMaterialLimits(
  materialSet: MaterialSet,
  streamedImageIndices = selectStreamedImages(materialSet),
): void {
  const { materials, images = [] } = materialSet
  const plainMaps = listPlainMaps(materialSet, streamedImageIndices)
  const plainImages = [...new Set(plainMaps.map(({ imageIndex }) => images[imageIndex]))]
  if (plainImages.length > MAX_IMAGE_COUNT)
    throw new Error(
      `the model has ${formatCount(plainImages.length)} images that are not streamed, but the limit for a build is ${formatCount(MAX_IMAGE_COUNT)}. Merge some into atlases, build the model in parts, or pass --no-textures`,
    )

  const oversizedMap = plainMaps.find(({ imageIndex }) => images[imageIndex].files.length > MAX_FILES_PER_IMAGE)
  if (oversizedMap) {
    const { material, mapName } = oversizedMap
    throw new Error(
      `the ${mapName} of the material ${JSON.stringify(material.name ?? "")} exceeds the limit of ${formatCount(MAX_FILES_PER_IMAGE * MAX_FILE_BYTES)} bytes for an image that is not streamed. Compress it, or scale it down`,
    )
  }

  const recordBytes = Buffer.byteLength(JSON.stringify({ materials, images: plainImages }))
  if (recordBytes > MAX_FILE_BYTES)
    throw new Error(
      `the materials take ${formatCount(recordBytes)} bytes in the manifest, but the limit for a manifest is ${formatCount(MAX_FILE_BYTES)}. Merge some, shorten their names, or build the model in parts`,
    )
}
