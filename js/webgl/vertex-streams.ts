import type { UploadBatch } from "../render/gpu-buffers.ts"
import type { WebGLAttribute } from "./three-internals.ts"

/** A copy region is a source index, a destination index and an element count. */
const REGION_WORDS = 3

function getStrideBytes(attribute: WebGLAttribute): number {
  return attribute.itemSize * attribute.elementSize
}

/**
 * Parallel vertex buffers, one for each attribute, that are updated by `UploadBatch`es. It binds them only to the copy
 * targets, on which neither three.js nor any vertex array depends.
 */
export class WebGLVertexStreams {
  /** The number of elements that each buffer can hold. */
  capacity = 0
  readonly #gl: WebGL2RenderingContext
  readonly #attributes: WebGLAttribute[]
  readonly #stagingBuffer: WebGLBuffer
  #stagingBytes = 0

  /** It takes ownership of the attributes' buffers. Their order is that of the data in a batch. */
  constructor(gl: WebGL2RenderingContext, attributes: Record<string, WebGLAttribute>) {
    this.#gl = gl
    this.#attributes = Object.values(attributes)
    this.#stagingBuffer = gl.createBuffer()
  }

  get bytes(): number {
    let totalBytes = this.#stagingBytes
    for (const attribute of this.#attributes) totalBytes += getStrideBytes(attribute) * this.capacity
    return totalBytes
  }

  /** Uploads once and then copies on the GPU, because some drivers duplicate a buffer in use for each CPU write. */
  upload({ capacity, retainedRegions, count, bytes, uploadedRegions }: UploadBatch): void {
    const gl = this.#gl
    if (capacity !== undefined) this.#reallocate(capacity, retainedRegions)
    if (count === 0) return
    gl.bindBuffer(gl.COPY_READ_BUFFER, this.#stagingBuffer)
    gl.bufferData(gl.COPY_READ_BUFFER, bytes, gl.STREAM_DRAW)
    this.#stagingBytes = bytes.length
    let sourceOffset = 0
    for (const attribute of this.#attributes) {
      const strideBytes = getStrideBytes(attribute)
      gl.bindBuffer(gl.COPY_WRITE_BUFFER, attribute.buffer)
      this.#copyRegions(uploadedRegions, strideBytes, sourceOffset)
      sourceOffset += count * strideBytes
    }
  }

  dispose(): void {
    for (const { buffer } of this.#attributes) this.#gl.deleteBuffer(buffer)
    this.#gl.deleteBuffer(this.#stagingBuffer)
  }

  /** Copies from `COPY_READ_BUFFER`, whose element 0 is at the byte `sourceOffset`, to `COPY_WRITE_BUFFER`. */
  #copyRegions(regions: Uint32Array, strideBytes: number, sourceOffset: number): void {
    const gl = this.#gl
    for (let i = 0; i < regions.length; i += REGION_WORDS) {
      const readOffset = sourceOffset + regions[i] * strideBytes
      const writeOffset = regions[i + 1] * strideBytes
      const sizeBytes = regions[i + 2] * strideBytes
      gl.copyBufferSubData(gl.COPY_READ_BUFFER, gl.COPY_WRITE_BUFFER, readOffset, writeOffset, sizeBytes)
    }
  }

  /**
   * Compacts the retained elements into a temporary buffer, and copies them back into the same buffer object. A new
   * buffer object would not work, because three.js registers one only at the start of a frame.
   */
  #reallocate(capacity: number, retainedRegions: Uint32Array): void {
    const gl = this.#gl
    // The last region's destination index plus its count is the end of the compacted data.
    const retainedCount = (retainedRegions.at(-2) ?? 0) + (retainedRegions.at(-1) ?? 0)
    const temporaryBuffer = gl.createBuffer()
    for (const attribute of this.#attributes) {
      const strideBytes = getStrideBytes(attribute)
      const retainedBytes = retainedCount * strideBytes
      gl.bindBuffer(gl.COPY_READ_BUFFER, attribute.buffer)
      gl.bindBuffer(gl.COPY_WRITE_BUFFER, temporaryBuffer)
      gl.bufferData(gl.COPY_WRITE_BUFFER, retainedBytes, gl.STREAM_COPY)
      this.#copyRegions(retainedRegions, strideBytes, 0)
      gl.bindBuffer(gl.COPY_READ_BUFFER, temporaryBuffer)
      gl.bindBuffer(gl.COPY_WRITE_BUFFER, attribute.buffer)
      gl.bufferData(gl.COPY_WRITE_BUFFER, capacity * strideBytes, gl.STATIC_DRAW)
      if (retainedBytes > 0) gl.copyBufferSubData(gl.COPY_READ_BUFFER, gl.COPY_WRITE_BUFFER, 0, 0, retainedBytes)
      attribute.count = capacity
    }
    gl.deleteBuffer(temporaryBuffer)
    this.capacity = capacity
  }
}
