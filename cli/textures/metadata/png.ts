// Removes the metadata of a PNG file. A chunk is a length, a type, the data and a CRC.
const SIGNATURE = Buffer.from("\x89PNG\r\n\x1a\n", "latin1")
const TYPE_OFFSET = 4
const DATA_OFFSET = 8
const CRC_BYTES = 4

/** The ancillary chunks that describe transparency, color, the pixel size or animation. */
const RETAINED_TYPES = new Set("tRNS cHRM gAMA iCCP sBIT sRGB cICP mDCV cLLI bKGD hIST pHYs acTL fcTL fdAT".split(" "))
/** An initial capital marks a chunk that decoding requires. */
const CRITICAL_TYPE_PATTERN = /^[A-Z]/

export function isPng(bytes: Buffer): boolean {
  return SIGNATURE.equals(bytes.subarray(0, SIGNATURE.length))
}

export function stripPng(bytes: Buffer): Buffer {
  const parts: Buffer[] = [SIGNATURE]
  let offset = SIGNATURE.length
  while (offset + DATA_OFFSET <= bytes.length) {
    const type = bytes.toString("latin1", offset + TYPE_OFFSET, offset + DATA_OFFSET)
    const end = offset + DATA_OFFSET + bytes.readUInt32BE(offset) + CRC_BYTES
    if (CRITICAL_TYPE_PATTERN.test(type) || RETAINED_TYPES.has(type)) parts.push(bytes.subarray(offset, end))
    if (type === "IEND") break
    offset = end
  }
  return Buffer.concat(parts)
}
