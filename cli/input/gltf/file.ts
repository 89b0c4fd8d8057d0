// Reads the JSON of a glTF or GLB file, and locates a GLB's binary chunk without reading it.
import { statSync } from "node:fs"
import { extname } from "node:path"
import type { GLTF } from "@gltf-transform/core"
import { type FileRange, readFileRange } from "../file-range.ts"
import { describeExtensions } from "../formats.ts"
import { createMalformedError, createValueError } from "./json.ts"

export interface GltfFile {
  json: GLTF.IGLTF
  binaryChunk?: FileRange
}

/** The header is the magic "glTF", the version and the file's length, of 4 bytes each. */
const GLB_HEADER_BYTES = 12
/** A chunk's header is its length and its type, of 4 bytes each. */
const CHUNK_HEADER_BYTES = 8
/** The format is detected from this much of the start of the file. */
const SIGNATURE_BYTES = 64
/** Node.js cannot hold a much longer string. */
const MAX_JSON_BYTES = 500e6

function checkVersion(version: unknown): void {
  if (Number.parseInt(String(version), 10) !== 2)
    throw new Error(`glTF version ${JSON.stringify(version)} is not supported. Export the file as glTF 2`)
}

function readJson(range: FileRange): GLTF.IGLTF {
  if (range.length > MAX_JSON_BYTES) throw new Error("the JSON is longer than 500 MB. Export the file as GLB")
  const text = new TextDecoder().decode(readFileRange(range, "the JSON"))
  try {
    // Some exporters pad a GLB's JSON with zeroes instead of spaces.
    const [unpaddedText] = text.split("\0", 1)
    // Spreading turns a top-level null or number into an empty object.
    return { ...JSON.parse(unpaddedText) }
  } catch (error) {
    const position = /position \d+/.exec((error as Error).message)
    throw createMalformedError(position ? `invalid JSON at ${position}` : "invalid or truncated JSON")
  }
}

function readGlb(path: string, fileBytes: number): GltfFile {
  function getRange(offset: number, length: number): FileRange {
    if (offset + length <= fileBytes) return { path, offset, length }
    throw new Error(
      `the file is truncated: expected at least ${offset + length} bytes, got ${fileBytes}. Copy or export it again`,
    )
  }
  function readChunk(offset: number): FileRange & { type: string } {
    const header = readFileRange(getRange(offset, CHUNK_HEADER_BYTES), "a chunk header")
    return { ...getRange(offset + CHUNK_HEADER_BYTES, header.readUInt32LE(0)), type: header.toString("latin1", 4) }
  }

  const header = readFileRange(getRange(0, GLB_HEADER_BYTES), "the header")
  checkVersion(header.readUInt32LE(4))
  const declaredRange = getRange(0, header.readUInt32LE(8))
  const jsonChunk = readChunk(GLB_HEADER_BYTES)
  if (jsonChunk.type !== "JSON") throw createValueError("the type of the first chunk", '"JSON"', jsonChunk.type)
  const jsonEnd = jsonChunk.offset + jsonChunk.length
  const secondChunk = jsonEnd < declaredRange.length ? readChunk(jsonEnd) : undefined
  return { json: readJson(jsonChunk), binaryChunk: secondChunk?.type === "BIN\0" ? secondChunk : undefined }
}

export function readGltfFile(path: string): GltfFile {
  const { size } = statSync(path)
  const signatureRange = { path, offset: 0, length: Math.min(size, SIGNATURE_BYTES) }
  const signature = new TextDecoder().decode(readFileRange(signatureRange, "the header"))
  if (signature.startsWith("glTF")) return readGlb(path, size)
  if (signature.startsWith("version https://git-lfs"))
    throw new Error('this is a Git LFS pointer, not the mesh. Run "git lfs pull"')
  const extension = extname(path).toLowerCase()
  const isJson = extension === ".gltf" || (extension === ".glb" && signature.startsWith("{"))
  if (!isJson)
    throw new Error(
      `this is not glTF, and its extension is not ${describeExtensions("native")}. Export the mesh in one of those formats`,
    )
  const json = readJson({ path, offset: 0, length: size })
  checkVersion(json.asset?.version)
  return { json }
}
