// Converts to and from `ByteString`, which holds names and paths that need not be valid UTF-8.
import { isUtf8 } from "node:buffer"
import type { ByteString } from "../native/protocol.ts"

export type { ByteString }

/** Returns the UTF-8 bytes of `text`. */
export function toByteString(text: string): ByteString {
  return Buffer.from(text).toString("latin1")
}

export function toBuffer(bytes: ByteString): Buffer {
  return Buffer.from(bytes, "latin1")
}

/** Decodes `bytes` as UTF-8 if they are valid, and otherwise as Latin-1. */
export function toText(bytes: ByteString): string {
  const buffer = toBuffer(bytes)
  return isUtf8(buffer) ? buffer.toString() : bytes
}

/** Decodes and quotes `bytes` for a message, with control characters escaped. */
export function quoteBytes(bytes: ByteString): string {
  return JSON.stringify(toText(bytes))
}
