// Creates the images of a level. They are PNG or JPEG, and each level halves their width and height.
import type { Sharp } from "sharp"
import type { ImageRecord } from "../../../js/format/manifest.ts"
import { readImageFiles } from "../../textures/image-files.ts"

export interface LevelImage {
  bytes: Uint8Array
  mimeType: string
}

/** The indices of the images that make up one glTF texture. A single channel is taken from its image's green channel. */
export interface ChannelSources {
  /** Supplies every channel that has no source of its own. Without it, those channels are 255. */
  base?: number
  green?: number
  blue?: number
  alpha?: number
  /** Whether the alpha of `base` is opacity, by which its colors are weighted when it is scaled down. */
  usesBaseAlpha?: boolean
}

/** An image is not scaled down to fewer texels than this on a side. */
const MIN_IMAGE_SIZE = 16
const JPEG_QUALITY = 85

/** Loads sharp, which an untextured model does not need. */
function importImageModule() {
  return import("../../textures/image.ts")
}

async function encodeJpeg(image: Sharp): Promise<LevelImage> {
  return { bytes: await image.jpeg({ quality: JPEG_QUALITY }).toBuffer(), mimeType: "image/jpeg" }
}

async function encodePng(image: Sharp): Promise<LevelImage> {
  return { bytes: await image.png().toBuffer(), mimeType: "image/png" }
}

/** Encodes the RGB rows that the native tool has baked. */
export async function encodeBakedImage(texels: Uint8Array, [width, height]: [number, number]): Promise<LevelImage> {
  const { openRawImage } = await importImageModule()
  return encodeJpeg(openRawImage(texels, width, height, 3))
}

/** Creates each image of one level once, however many materials use it. */
export class LevelImageCache {
  readonly #directory: string
  readonly #images: ImageRecord[]
  readonly #level: number
  readonly #imagesByKey = new Map<string, Promise<LevelImage>>()
  readonly #transparencyByImageIndex = new Map<number, Promise<boolean>>()

  /** `directory` holds the files of `images`. */
  constructor(directory: string, images: ImageRecord[], level: number) {
    this.#directory = directory
    this.#images = images
    this.#level = level
  }

  /** Equal `sources` resolve to the same object. */
  async getImage(sources: ChannelSources): Promise<LevelImage> {
    const { base, green, blue, alpha } = sources
    // Alpha is kept wherever it cannot affect resizing, so that opaque and transparent materials share the image.
    const usesBaseAlpha =
      sources.usesBaseAlpha || this.#level === 0 || base === undefined || !(await this.#hasTransparency(base))
    const key = [base, green, blue, alpha, usesBaseAlpha].join()
    return this.#imagesByKey.getOrInsertComputed(key, () => this.#createImage({ ...sources, usesBaseAlpha }))
  }

  #hasTransparency(imageIndex: number): Promise<boolean> {
    return this.#transparencyByImageIndex.getOrInsertComputed(imageIndex, async () => {
      const { hasTransparency } = await importImageModule()
      return hasTransparency(this.#readImage(imageIndex))
    })
  }

  #readImage(imageIndex: number): Buffer {
    return readImageFiles(this.#directory, this.#images[imageIndex])
  }

  /** Resolves to a version of the image whose colors survive resizing, whatever their alpha. */
  async #readOpaqueImage(imageIndex: number): Promise<Buffer> {
    const { removeAlpha } = await importImageModule()
    const needsRemoval = await this.#hasTransparency(imageIndex)
    const bytes = this.#readImage(imageIndex)
    return needsRemoval ? removeAlpha(bytes) : bytes
  }

  async #createImage({ base, green, blue, alpha, usesBaseAlpha }: ChannelSources): Promise<LevelImage> {
    const { openImage, openRawImage } = await importImageModule()
    const primaryIndex = (base ?? green ?? blue ?? alpha) as number
    const readBase = async () => (usesBaseAlpha ? this.#readImage(primaryIndex) : this.#readOpaqueImage(primaryIndex))
    const [width, height] = this.#images[primaryIndex].size.map((size) =>
      Math.max(Math.round(size / 2 ** this.#level), Math.min(size, MIN_IMAGE_SIZE)),
    )
    const openResized = (source: Buffer) =>
      openImage(source).resize(width, height, { fit: "fill" }).toColourspace("srgb")

    const channelSources = [undefined, green, blue, alpha]
    if (channelSources.every((imageIndex) => imageIndex === undefined)) {
      const bytes = await readBase()
      const { format, hasAlpha } = await openImage(bytes).metadata()
      if (this.#level === 0 && (format === "jpeg" || format === "png")) return { bytes, mimeType: `image/${format}` }
      return format === "png" || hasAlpha ? encodePng(openResized(bytes)) : encodeJpeg(openResized(bytes))
    }

    const texels =
      base === undefined
        ? Buffer.alloc(4 * width * height, 255)
        : await openResized(await readBase())
            .ensureAlpha()
            .raw()
            .toBuffer()
    for (const [channel, imageIndex] of channelSources.entries()) {
      if (imageIndex === undefined) continue
      const channelImage = openResized(await this.#readOpaqueImage(imageIndex))
      const values = await channelImage.extractChannel("green").raw().toBuffer()
      for (let i = 0; i < values.length; i++) texels[4 * i + channel] = values[i]
    }
    return encodePng(openRawImage(texels, width, height, 4))
  }
}
