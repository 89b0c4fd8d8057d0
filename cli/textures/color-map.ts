// A color map that is to be streamed, and the temporary file that it is decoded to.
import { unpackImage } from "./image.ts"
import type { SourceImage } from "./image-store.ts"

/** How an image was compressed. Its tiles are encoded with about the same loss. */
export interface SourceEncoding {
  /** The quality on libjpeg's scale, from 0 to 100. */
  quality: number
  isChromaSubsampled: boolean
  isJpeg: boolean
}

/** The qualities assumed for sources that do not reveal one. */
const DEFAULT_QUALITIES = { lossy: 85, lossless: 93, jpeg: 90 }
const MIN_JPEG_QUALITY = 50
const MAX_JPEG_QUALITY = 98

const JPEG_MARKER_PREFIX = 0xff
const JPEG_MARKER_BYTES = 2
const JPEG_QUANTIZATION_TABLE_MARKER = 0xdb
/** A table's steps follow the marker, the segment's length and a byte with the table's precision and id. */
const QUANTIZATION_STEPS_OFFSET = 5
const QUANTIZATION_STEPS_END = QUANTIZATION_STEPS_OFFSET + 64
/** One percent of the sum of the luminance table in annex K of the JPEG standard. */
const REFERENCE_TABLE_SUM_PERCENT = 36.88

/**
 * Estimates the quality from the first quantization table. libjpeg scales the reference table by 5000 / quality percent
 * below quality 50, and by 200 - 2 * quality percent from there up.
 */
function estimateJpegQuality(bytes: Buffer): number {
  let offset = JPEG_MARKER_BYTES
  while (offset + QUANTIZATION_STEPS_END < bytes.length && bytes[offset] === JPEG_MARKER_PREFIX) {
    if (bytes[offset + 1] === JPEG_QUANTIZATION_TABLE_MARKER) {
      const steps = bytes.subarray(offset + QUANTIZATION_STEPS_OFFSET, offset + QUANTIZATION_STEPS_END)
      const scalePercent = steps.reduce((sum, step) => sum + step, 0) / REFERENCE_TABLE_SUM_PERCENT
      const quality = Math.round(scalePercent > 100 ? 5000 / scalePercent : 100 - scalePercent / 2)
      return Math.min(Math.max(quality, MIN_JPEG_QUALITY), MAX_JPEG_QUALITY)
    }
    offset += JPEG_MARKER_BYTES + bytes.readUInt16BE(offset + JPEG_MARKER_BYTES)
  }
  return DEFAULT_QUALITIES.jpeg
}

export class ColorMap {
  readonly image: SourceImage
  /** The file of the map's mip pyramid. It must end in ".v". */
  readonly path: string
  readonly size: [width: number, height: number]
  /** A JPEG's quality is known only after `decode`. */
  readonly encoding: SourceEncoding

  constructor(image: SourceImage, path: string) {
    this.image = image
    this.path = path
    this.size = image.record.size
    const { format, chromaSubsampling, compression } = image.metadata
    const isJpeg = format === "jpeg"
    const isLossy = format === "webp" || compression === "av1"
    this.encoding = {
      quality: isLossy ? DEFAULT_QUALITIES.lossy : DEFAULT_QUALITIES.lossless,
      isChromaSubsampled: isJpeg ? chromaSubsampling === "4:2:0" : isLossy,
      isJpeg,
    }
  }

  /** Whether the decoder holds only a few rows at a time. Other decoders hold the entire image in memory. */
  get decodesIncrementally(): boolean {
    const { format, isProgressive } = this.image.metadata
    return ["jpeg", "png", "tiff"].includes(format) && !isProgressive
  }

  /** Writes the finest level to the file. */
  async decode(): Promise<void> {
    const bytes = await this.image.source.read()
    if (this.encoding.isJpeg) this.encoding.quality = estimateJpegQuality(bytes)
    await unpackImage(bytes, this.path)
  }
}
