// Byte ranges in files. Geometry is described by these, so that the native tool can map it instead of receiving a copy.
import { closeSync, openSync, readSync } from "node:fs"

export interface FileRange {
  path: string
  offset: number
  length: number
}

/** The limit on data that the CLI reads or decompresses. Geometry that the native tool maps has no such limit. */
const MAX_BUFFER_BYTES = 2 ** 31 - 1

/** Returns a zeroed buffer. `description` names its contents in the error message. */
export function allocateBuffer(byteLength: number, description: string): Buffer {
  if (byteLength <= MAX_BUFFER_BYTES) return Buffer.alloc(byteLength)
  throw new Error(`${description} takes 2 GiB or more in memory (${byteLength} bytes). Export it in smaller parts`)
}

export function readFileRange({ path, offset, length }: FileRange, description: string): Buffer {
  const bytes = allocateBuffer(length, description)
  const descriptor = openSync(path, "r")
  try {
    let totalBytesRead = 0
    while (totalBytesRead < length) {
      const bytesRead = readSync(descriptor, bytes, totalBytesRead, length - totalBytesRead, offset + totalBytesRead)
      if (bytesRead === 0) throw new Error(`${path} changed while it was being read. Try again`)
      totalBytesRead += bytesRead
    }
    return bytes
  } finally {
    closeSync(descriptor)
  }
}
