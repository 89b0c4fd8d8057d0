// Removes camera, author and location metadata from an image file without decoding it.
//
// Each container keeps only what is on a list of the parts that affect decoding or color, so unknown and private parts
// are removed too. An EXIF orientation is removed with the rest, because UVs refer to the stored rows.
import { isAvif, stripAvif } from "./avif.ts"
import { isJpeg, stripJpeg } from "./jpeg.ts"
import { isPng, stripPng } from "./png.ts"
import { isWebp, stripWebp } from "./webp.ts"

/**
 * Returns equal bytes if the image has no metadata. JPEG, PNG, WebP and AVIF are the only formats that Theia copies,
 * so `bytes` in any other format are returned unchanged.
 */
export function stripMetadata(bytes: Buffer): Buffer {
  if (isJpeg(bytes)) return stripJpeg(bytes)
  if (isPng(bytes)) return stripPng(bytes)
  if (isWebp(bytes)) return stripWebp(bytes)
  return isAvif(bytes) ? stripAvif(bytes) : bytes
}
