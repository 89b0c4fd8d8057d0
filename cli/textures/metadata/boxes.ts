// Reads and writes the boxes of the ISO base media file format (ISO/IEC 14496-12). All integers are big-endian.

export interface Box {
  type: string
  /** The entire box, including its header. */
  bytes: Buffer
  payload: Buffer
}

export const BOX_HEADER_BYTES = 8
/** The values of a box's size field that mean "up to the end of the file" and "a 64-bit size follows the type". */
const SIZE_TO_END = 0
const SIZE_IS_64_BIT = 1

export class FieldReader {
  readonly #bytes: Buffer
  #offset = 0

  constructor(bytes: Buffer) {
    this.#bytes = bytes
  }

  /** A field of zero bytes has the value 0. */
  readInteger(byteCount: number): number {
    return this.readBytes(byteCount).reduce((value, byte) => value * 256 + byte, 0)
  }

  /** Reads the version and the flags that start the payload of a full box. */
  readVersion(): { version: number; flags: number } {
    return { version: this.readInteger(1), flags: this.readInteger(3) }
  }

  readBytes(byteCount = this.#bytes.length - this.#offset): Buffer {
    const start = this.#offset
    this.#offset += byteCount
    if (this.#offset > this.#bytes.length)
      throw new Error(`expected ${this.#offset} bytes in a box, got ${this.#bytes.length}`)
    return this.#bytes.subarray(start, this.#offset)
  }

  /** Reads a count of `countBytes` bytes, and then that many elements. */
  readList<T>(countBytes: number, readElement: () => T): T[] {
    const elements: T[] = []
    for (let count = this.readInteger(countBytes); count > 0; count--) elements.push(readElement())
    return elements
  }
}

/** Stops at the first bytes that are not a complete box. */
export function readBoxes(bytes: Buffer): Box[] {
  const boxes: Box[] = []
  let remainder = bytes
  while (remainder.length >= BOX_HEADER_BYTES) {
    const reader = new FieldReader(remainder)
    let size = reader.readInteger(4)
    const type = reader.readBytes(4).toString("latin1")
    let headerBytes = BOX_HEADER_BYTES
    if (size === SIZE_TO_END) size = remainder.length
    else if (size === SIZE_IS_64_BIT) {
      size = reader.readInteger(8)
      headerBytes += 8
    }
    if (size < headerBytes || size > remainder.length) break
    boxes.push({ type, bytes: remainder.subarray(0, size), payload: remainder.subarray(headerBytes, size) })
    remainder = remainder.subarray(size)
  }
  return boxes
}

export function getBox(boxes: Box[], type: string): Box {
  const box = boxes.find((candidate) => candidate.type === type)
  if (!box) throw new Error(`expected a box of type "${type}"`)
  return box
}

export function encodeInteger(value: number, byteCount: number): Buffer {
  const bytes = Buffer.alloc(byteCount)
  bytes.writeUIntBE(value, 0, byteCount)
  return bytes
}

export function encodeBox(type: string, parts: Buffer[]): Buffer {
  const payload = Buffer.concat(parts)
  return Buffer.concat([encodeInteger(BOX_HEADER_BYTES + payload.length, 4), Buffer.from(type, "latin1"), payload])
}

export function encodeFullBox(type: string, parts: Buffer[], { version = 0, flags = 0 } = {}): Buffer {
  return encodeBox(type, [encodeInteger(version, 1), encodeInteger(flags, 3), ...parts])
}
