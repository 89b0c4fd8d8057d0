// Removes the metadata of a WebP file (RFC 9649). A chunk is a type, a length, and the data padded to an even length.
const LENGTH_OFFSET = 4
const DATA_OFFSET = 8

const RETAINED_TYPES = new Set(["VP8 ", "VP8L", "VP8X", "ALPH", "ICCP", "ANIM", "ANMF"])
/** For the chunks that contain other chunks, the offset of the first. */
const CHILD_OFFSETS: Record<string, number> = { RIFF: 12, ANMF: 24 }
/** The bits in the first byte of a VP8X chunk that announce EXIF and XMP chunks. */
const METADATA_FLAGS = 0x08 | 0x04

export function isWebp(bytes: Buffer): boolean {
  return /^RIFF.{4}WEBP$/s.test(bytes.toString("latin1", 0, CHILD_OFFSETS.RIFF))
}

function getChunkType(chunk: Buffer): string {
  return chunk.toString("latin1", 0, LENGTH_OFFSET)
}

function readChunk(bytes: Buffer, offset: number): Buffer {
  const length = bytes.readUInt32LE(offset + LENGTH_OFFSET)
  return bytes.subarray(offset, offset + DATA_OFFSET + length + (length % 2))
}

function stripChunk(chunk: Buffer): Buffer {
  const type = getChunkType(chunk)
  if (type === "VP8X") {
    const header = Buffer.from(chunk)
    header[DATA_OFFSET] &= ~METADATA_FLAGS
    return header
  }
  let offset = CHILD_OFFSETS[type]
  if (!offset) return chunk
  const parts = [chunk.subarray(0, offset)]
  while (offset + DATA_OFFSET <= chunk.length) {
    const child = readChunk(chunk, offset)
    if (RETAINED_TYPES.has(getChunkType(child))) parts.push(stripChunk(child))
    offset += child.length
  }
  const stripped = Buffer.concat(parts)
  stripped.writeUInt32LE(stripped.length - DATA_OFFSET, LENGTH_OFFSET)
  return stripped
}

export function stripWebp(bytes: Buffer): Buffer {
  return stripChunk(readChunk(bytes, 0))
}
