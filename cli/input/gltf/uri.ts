// Interprets the URIs of a glTF file's buffers and images.
import { unescape as decodePercentEscapes } from "node:querystring"
import { type ByteString, toByteString } from "../byte-string.ts"
import { createMalformedError } from "./json.ts"

export function isDataUri(uri: string): boolean {
  return /^data:[^,]*,/i.test(uri)
}

export function decodeDataUri(uri: string): Buffer {
  const dataOffset = uri.indexOf(",") + 1
  if (!/;base64,$/i.test(uri.slice(0, dataOffset))) throw createMalformedError("a data URI is not base64-encoded")
  return Buffer.from(uri.slice(dataOffset), "base64")
}

/** Returns the paths that `uri` may mean. A URI should be percent-encoded, but many exporters write the plain name. */
export function listUriReferences(uri: string): ByteString[] {
  return [decodePercentEscapes(uri), uri].map(toByteString)
}
