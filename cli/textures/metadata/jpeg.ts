// Removes the metadata of a JPEG file. The markers are those of ITU-T T.81, table B.1.
const MARKER_PREFIX = 0xff
const MARKER_BYTES = 2
const LENGTH_BYTES = 2
const PAYLOAD_OFFSET = MARKER_BYTES + LENGTH_BYTES

const TEM = 0x01
const RST0 = 0xd0
const RST7 = 0xd7
const SOI = 0xd8
const EOI = 0xd9
const SOS = 0xda
const APP0 = 0xe0
const APP2 = 0xe2
const APP14 = 0xee

/** A JFIF segment without a thumbnail has this size, and ends in the thumbnail's width and height of one byte each. */
const JFIF_SEGMENT_BYTES = 18

export function isJpeg(bytes: Buffer): boolean {
  return bytes[0] === MARKER_PREFIX && bytes[1] === SOI
}

/** Returns the offset of the next marker other than a restart marker, or the file's length if there is none. */
function findMarker(bytes: Buffer, startOffset: number): number {
  let offset = bytes.indexOf(MARKER_PREFIX, startOffset)
  while (offset >= 0 && offset + 1 < bytes.length) {
    const code = bytes[offset + 1]
    // Zero follows a 0xff in entropy-coded data, and a further 0xff is padding.
    if (code > TEM && code !== MARKER_PREFIX && (code < RST0 || code > RST7)) return offset
    offset = bytes.indexOf(MARKER_PREFIX, offset + 1)
  }
  return bytes.length
}

function removeJfifThumbnail(segment: Buffer): Buffer {
  if (segment.length <= JFIF_SEGMENT_BYTES) return segment
  const header = Buffer.alloc(JFIF_SEGMENT_BYTES)
  segment.copy(header, 0, 0, JFIF_SEGMENT_BYTES - 2)
  header.writeUInt16BE(JFIF_SEGMENT_BYTES - MARKER_BYTES, MARKER_BYTES)
  return header
}

/** Returns what remains of `segment`. The JFIF and Adobe segments determine the color transform. */
function stripSegment(segment: Buffer): Buffer | undefined {
  const code = segment[1]
  const hasIdentifier = (text: string) =>
    segment.toString("latin1", PAYLOAD_OFFSET, PAYLOAD_OFFSET + text.length) === text
  if (code === APP0 && hasIdentifier("JFIF\0")) return removeJfifThumbnail(segment)
  const describesColor = (code === APP2 && hasIdentifier("ICC_PROFILE\0")) || (code === APP14 && hasIdentifier("Adobe"))
  // The codes from APP0 up are application data, extensions and comments.
  return code < APP0 || describesColor ? segment : undefined
}

/** Also removes whatever follows the first image, such as previews, depth maps and the video of a motion photo. */
export function stripJpeg(bytes: Buffer): Buffer {
  const parts = [bytes.subarray(0, MARKER_BYTES)]
  let offset = findMarker(bytes, MARKER_BYTES)
  while (offset + PAYLOAD_OFFSET <= bytes.length && bytes[offset + 1] !== EOI) {
    const segmentEnd = offset + MARKER_BYTES + bytes.readUInt16BE(offset + MARKER_BYTES)
    const nextOffset = findMarker(bytes, segmentEnd)
    // Entropy-coded data follows a scan header. Decoders skip any bytes that follow another segment.
    const part = stripSegment(bytes.subarray(offset, bytes[offset + 1] === SOS ? nextOffset : segmentEnd))
    if (part) parts.push(part)
    offset = nextOffset
  }
  return Buffer.concat([...parts, bytes.subarray(offset, offset + MARKER_BYTES)])
}
