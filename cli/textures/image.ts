// Validates and converts images with sharp, so that every browser decodes them to the texels that they store.
import sharp, { type Metadata, type Sharp } from "sharp"
import { stripMetadata } from "./metadata/strip.ts"

/**
 * A "color" image is sRGB, and a "data" image is linear. An "opacity" image is read from its alpha channel if it has
 * one, which is then converted to gray, because three.js reads an alpha map's green channel.
 */
export type ImageRole = "color" | "opacity" | "data"

export interface ImageUsage {
  role: ImageRole
  /** Whether some material reads the image's alpha channel as opacity. */
  usesAlpha: boolean
}

/** Chromium decodes no image that has many more texels than a square with this side. */
const MAX_SQUARE_SIZE = 16384
/** An image is resized to a square with this side to compute its mean. */
const MEAN_SAMPLE_SIZE = 32
const SRGB_GAMMA = 2.2
/** The mean color of an image that is entirely transparent. */
const MID_GRAY = 128
const OPAQUE_ALPHA = 255

// An SVG file can contain scripts and references to other files.
sharp.block({ operation: ["VipsForeignLoadSvg"] })
// The cache would retain decoders and their images, and no operation is ever repeated.
sharp.cache(false)

/** Ignores decoder warnings, as browsers do. */
export function openImage(bytes: Buffer): Sharp {
  return sharp(bytes, { failOn: "error", ignoreIcc: true, limitInputPixels: false })
}

export function openRawImage(texels: Uint8Array, width: number, height: number, channels: 3 | 4): Sharp {
  return sharp(texels, { raw: { width, height, channels }, limitInputPixels: false })
}

/**
 * Decodes an image to sRGB rows in libvips' own format, which it writes without holding the image in memory. That is
 * the initial content of a file of native/texture/pyramid.h. `path` must end in ".v".
 */
export async function unpackImage(bytes: Buffer, path: string): Promise<void> {
  const image = openImage(bytes).toColourspace("srgb").removeAlpha()
  const { channels } = await image.toFile(path).catch((error: Error) => {
    // The last line of a libvips message gives the cause.
    throw new Error(error.message.trim().split("\n").at(-1))
  })
  if (channels !== 3) throw new Error(`expected 3 channels after decoding, got ${channels}`)
}

/** An image with an orientation tag does not qualify: a browser would rotate it, but UVs refer to the stored rows. */
function isBrowserCompatible({ format, compression, space, orientation = 1 }: Metadata): boolean {
  const isSupportedFormat = ["jpeg", "png", "webp"].includes(format) || compression === "av1"
  return isSupportedFormat && space !== "cmyk" && orientation === 1
}

/** The result has no metadata: sharp writes none unless it is asked to. */
async function convertImage(bytes: Buffer, metadata: Metadata, role: ImageRole): Promise<Buffer> {
  if (role === "opacity" && metadata.hasAlpha) return openImage(bytes).extractChannel("alpha").png().toBuffer()
  if (isBrowserCompatible(metadata)) return stripMetadata(bytes)
  if (metadata.format === "jpeg") return openImage(bytes).jpeg({ quality: 95, chromaSubsampling: "4:4:4" }).toBuffer()
  return openImage(bytes).png().toBuffer()
}

/** Resolves to whether any texel is not opaque. */
export async function hasTransparency(bytes: Buffer): Promise<boolean> {
  if (!(await openImage(bytes).metadata()).hasAlpha) return false
  const alphas = await openImage(bytes).toColourspace("srgb").extractChannel("alpha").raw().toBuffer()
  return !alphas.equals(Buffer.alloc(alphas.length, OPAQUE_ALPHA))
}

/**
 * Resolves to a lossless copy without the alpha channel. sharp weights colors by alpha when it resizes, even if the same
 * pipeline removes the channel, so an image whose alpha is not opacity needs this separate pass first.
 */
export function removeAlpha(bytes: Buffer): Promise<Buffer> {
  return openImage(bytes).removeAlpha().png({ compressionLevel: 1 }).toBuffer()
}

/**
 * Returns the mean RGBA. Colors are weighted by alpha if `usesAlpha`, and otherwise alpha is ignored. It decodes the
 * entire image, and so detects corruption.
 */
async function computeMeanTexel(bytes: Buffer, { role, usesAlpha }: ImageUsage): Promise<number[]> {
  const texels = await openImage(bytes)
    .resize(MEAN_SAMPLE_SIZE, MEAN_SAMPLE_SIZE, { fit: "fill" })
    .toColourspace("srgb")
    .ensureAlpha()
    .raw()
    .toBuffer()
  const gamma = role === "color" ? SRGB_GAMMA : 1
  const colorSums = [0, 0, 0]
  let alphaSum = 0
  for (let offset = 0; offset < texels.length; offset += 4) {
    const alpha = texels[offset + 3]
    for (let channel = 0; channel < 3; channel++) colorSums[channel] += texels[offset + channel] ** gamma * alpha
    alphaSum += alpha
  }
  const meanAlpha = alphaSum / (texels.length / 4)
  if (!usesAlpha && meanAlpha < OPAQUE_ALPHA) return computeMeanTexel(await removeAlpha(bytes), { role, usesAlpha })
  const color = colorSums.map((sum) => (alphaSum > 0 ? (sum / alphaSum) ** (1 / gamma) : MID_GRAY))
  return [...color, meanAlpha].map(Math.round)
}

/** Throws if the header is invalid or the image is too large. */
export async function readMetadata(bytes: Buffer): Promise<Metadata> {
  let metadata: Metadata
  try {
    metadata = await openImage(bytes).metadata()
  } catch {
    throw new Error(
      "the image is corrupt, or is not JPEG, PNG, WebP, AVIF, TIFF or GIF. Save it in one of those formats",
    )
  }
  const { width, height } = metadata
  if (width * height > MAX_SQUARE_SIZE ** 2)
    throw new Error(
      `the image has ${width} by ${height} texels, more than ${MAX_SQUARE_SIZE} by ${MAX_SQUARE_SIZE}. Scale it down`,
    )
  return metadata
}

export interface PreparedImage {
  bytes: Buffer
  mean: number[]
}

/** Converts the image if browsers need that, removes its metadata, and computes its mean. Throws if it is corrupt. */
export async function prepareImage(sourceBytes: Buffer, metadata: Metadata, usage: ImageUsage): Promise<PreparedImage> {
  try {
    const bytes = await convertImage(sourceBytes, metadata, usage.role)
    return { bytes, mean: await computeMeanTexel(bytes, usage) }
  } catch (error) {
    const [cause] = (error as Error).message.split("\n")
    throw new Error(`the image is corrupt (${cause}). Copy or save it again`)
  }
}
