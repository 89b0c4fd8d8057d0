// Decodes images with `createImageBitmap`, which runs off the main thread.
import type { ImageSize } from "../format/manifest.ts"

/** Disables every conversion, so that the texels are those in the file. */
const BITMAP_OPTIONS = { premultiplyAlpha: "none", colorSpaceConversion: "none" } as const

/** This is false in Node.js. */
export function canDecodeImages(): boolean {
  return "createImageBitmap" in globalThis
}

/** Decodes `file` and resizes it to `targetSize`. Rejects if it is invalid or its size is not `expectedSize`. */
export async function decodeImage(
  file: Blob,
  expectedSize: ImageSize,
  targetSize: ImageSize = expectedSize,
): Promise<ImageBitmap> {
  const [width, height] = expectedSize
  const [resizeWidth, resizeHeight] = targetSize
  const bitmap = await createImageBitmap(file, BITMAP_OPTIONS)
  const hasExpectedSize = bitmap.width === width && bitmap.height === height
  if (hasExpectedSize && resizeWidth === width && resizeHeight === height) return bitmap
  try {
    if (!hasExpectedSize)
      throw new Error(`expected ${width} x ${height} texels, got ${bitmap.width} x ${bitmap.height}`)
    return await createImageBitmap(bitmap, { ...BITMAP_OPTIONS, resizeWidth, resizeHeight, resizeQuality: "high" })
  } finally {
    bitmap.close()
  }
}
