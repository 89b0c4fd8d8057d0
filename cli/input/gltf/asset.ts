// An open glTF file, which resolves its buffers and buffer views to byte ranges in files. Data URIs and
// meshopt-compressed views are first decoded into the scratch file.
import { statSync } from "node:fs"
import type { GLTF } from "@gltf-transform/core"
import { quoteBytes, toByteString, toText } from "../byte-string.ts"
import { describeMissingFile } from "../file-finder.ts"
import { allocateBuffer, type FileRange, readFileRange } from "../file-range.ts"
import type { ImportContext } from "../import-context.ts"
import { readGltfFile } from "./file.ts"
import { checkUint, createMalformedError, getExtension, getItem, MAX_UINT32 } from "./json.ts"
import { decodeDataUri, isDataUri, listUriReferences } from "./uri.ts"

export interface BufferView extends FileRange {
  /** The stride, or 0 if the elements are tightly packed. */
  byteStride: number
}

interface MeshoptBufferView extends GLTF.IBufferView {
  count: number
  mode: string
  filter?: string
}

const MAX_MESHOPT_STRIDE_BYTES = 256

export class GltfAsset {
  readonly path: string
  readonly json: GLTF.IGLTF
  readonly context: ImportContext
  readonly #binaryChunk: FileRange | undefined
  readonly #buffers = new Map<number, FileRange>()
  readonly #bufferViews = new Map<number, BufferView>()

  constructor(path: string, context: ImportContext) {
    const { json, binaryChunk } = readGltfFile(path)
    this.path = path
    this.json = json
    this.context = context
    this.#binaryChunk = binaryChunk
  }

  async resolveBufferView(index: number): Promise<BufferView> {
    const cachedView = this.#bufferViews.get(index)
    if (cachedView) return cachedView

    const description = `buffer view ${index}`
    const view = getItem(this.json.bufferViews, index, "buffer view")
    const byteStride = checkUint(view.byteStride ?? 0, `the stride of ${description}`, MAX_UINT32)
    const meshoptView = getExtension<MeshoptBufferView>(view, "KHR_meshopt_compression", "EXT_meshopt_compression")
    const range = meshoptView
      ? await this.#decodeMeshopt(meshoptView, description)
      : this.#sliceBuffer(view, description)
    const resolvedView = { ...range, byteStride }
    this.#bufferViews.set(index, resolvedView)
    return resolvedView
  }

  async readBufferView(index: number): Promise<Buffer> {
    return readFileRange(await this.resolveBufferView(index), `buffer view ${index}`)
  }

  #sliceBuffer(view: GLTF.IBufferView, description: string): FileRange {
    const buffer = this.#buffers.getOrInsertComputed(view.buffer, (index) => this.#resolveBuffer(index))
    const byteOffset = checkUint(view.byteOffset ?? 0, `the offset of ${description}`)
    const length = checkUint(view.byteLength, `the length of ${description}`)
    if (byteOffset + length > buffer.length)
      throw createMalformedError(
        `${description} ends at byte ${byteOffset + length}, but buffer ${view.buffer} has ${buffer.length} bytes`,
      )
    return { path: buffer.path, offset: buffer.offset + byteOffset, length }
  }

  #resolveBuffer(index: number): FileRange {
    const { uri } = getItem(this.json.buffers, index, "buffer")
    if (uri === undefined && index === 0 && this.#binaryChunk) return this.#binaryChunk
    if (typeof uri !== "string") throw createMalformedError(`buffer ${index} has no URI`)
    if (isDataUri(uri)) return this.context.scratchFile.append(decodeDataUri(uri))
    const references = listUriReferences(uri)
    const foundPath = this.context.getFileFinder(this.path).find(references, toByteString(this.path))
    if (!foundPath) throw new Error(`the buffer ${describeMissingFile(references[0])}`)
    const path = toText(foundPath)
    // The decoded path would name another file than the one that was checked.
    if (toByteString(path) !== foundPath)
      throw new Error(`the path of the buffer ${quoteBytes(foundPath)} is not valid UTF-8. Rename the file`)
    return { path, offset: 0, length: statSync(path).size }
  }

  async #decodeMeshopt(view: MeshoptBufferView, description: string): Promise<FileRange> {
    const encoded = readFileRange(this.#sliceBuffer(view, description), description)
    const count = checkUint(view.count, `the count of ${description}`)
    const byteStride = checkUint(view.byteStride, `the stride of ${description}`, MAX_MESHOPT_STRIDE_BYTES)
    const decoded = allocateBuffer(count * byteStride, description)
    const { MeshoptDecoder } = await import("meshoptimizer/decoder")
    await MeshoptDecoder.ready
    try {
      MeshoptDecoder.decodeGltfBuffer(decoded, count, byteStride, encoded, view.mode, view.filter)
    } catch {
      throw createMalformedError(`the meshopt data of ${description} is corrupt`)
    }
    return this.context.scratchFile.append(decoded)
  }
}
