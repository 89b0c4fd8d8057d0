import type { GpuIndexBuffer, GpuResource } from "../render/gpu-buffers.ts"
import { createBufferAttribute, type WebGLAttribute } from "./three-internals.ts"

const INDEX_BYTES = 4
/** A reallocated buffer has this multiple of the required capacity. */
const GROWTH_FACTOR = 1.2
/** A buffer shrinks when it exceeds twice the required size by this much. */
const SHRINK_MARGIN_BYTES = 4096

/** A buffer of 32-bit indices. It is a member of `resources` until it is disposed. */
export class WebGLIndexBuffer implements GpuIndexBuffer, GpuResource {
  readonly attribute: WebGLAttribute
  /** The number of indices that the buffer can hold. */
  capacity = 0
  readonly #gl: WebGL2RenderingContext
  readonly #resources: Set<GpuResource>

  constructor(gl: WebGL2RenderingContext, resources: Set<GpuResource>) {
    this.#gl = gl
    this.#resources = resources
    resources.add(this)
    this.attribute = createBufferAttribute(gl, gl.UNSIGNED_INT, 1, INDEX_BYTES)
    // A buffer's first binding permanently determines whether it can hold indices. The previous binding is restored,
    // because it is part of the vertex array that three.js has bound.
    const previousBuffer = gl.getParameter(gl.ELEMENT_ARRAY_BUFFER_BINDING)
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, this.attribute.buffer)
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, previousBuffer)
  }

  get bytes(): number {
    return this.capacity * INDEX_BYTES
  }

  /** Discards the contents. */
  reallocate(capacity: number): void {
    const gl = this.#gl
    this.capacity = capacity
    gl.bindBuffer(gl.COPY_WRITE_BUFFER, this.attribute.buffer)
    gl.bufferData(gl.COPY_WRITE_BUFFER, this.bytes, gl.DYNAMIC_DRAW)
  }

  /** Copies `indexCount` elements of `indices`, starting at `firstIndex`, to `targetIndex` in the buffer. */
  writeRange(targetIndex: number, indices: Uint32Array, firstIndex: number, indexCount: number): void {
    // WebGL interprets a length of 0 as "to the end of the array".
    if (indexCount === 0) return
    const gl = this.#gl
    gl.bindBuffer(gl.COPY_WRITE_BUFFER, this.attribute.buffer)
    gl.bufferSubData(gl.COPY_WRITE_BUFFER, targetIndex * INDEX_BYTES, indices, firstIndex, indexCount)
  }

  write(indices: Uint32Array, firstIndex: number, indexCount: number): void {
    const isOversized = this.bytes > 2 * indexCount * INDEX_BYTES + SHRINK_MARGIN_BYTES
    if (indexCount > this.capacity || isOversized) this.reallocate(Math.ceil(indexCount * GROWTH_FACTOR))
    this.writeRange(0, indices, firstIndex, indexCount)
    this.attribute.count = indexCount
  }

  dispose(): void {
    if (this.#resources.delete(this)) this.#gl.deleteBuffer(this.attribute.buffer)
  }
}
