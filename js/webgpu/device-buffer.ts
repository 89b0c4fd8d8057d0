import type { BufferAttribute } from "three"
import type { WebGPURenderer } from "three/webgpu"
import { getDevice, setAttributeBuffer } from "./three-internals.ts"

/** The values of `GPUBufferUsage`, which is undefined in a browser without WebGPU. */
export const BufferUsage = {
  COPY_SRC: 0x4,
  COPY_DST: 0x8,
  INDEX: 0x10,
  VERTEX: 0x20,
  UNIFORM: 0x40,
  STORAGE: 0x80,
  INDIRECT: 0x100,
} as const

/** The size of a WGSL `u32` or `f32`. */
export const WORD_BYTES = 4

/** A writable `GPUBuffer` for the compute passes, which the renderer can also use as the buffer of one attribute. */
export class DeviceBuffer {
  readonly buffer: GPUBuffer
  readonly #renderer: WebGPURenderer
  #attribute: BufferAttribute | undefined

  constructor(renderer: WebGPURenderer, sizeBytes: number, usage: number = BufferUsage.STORAGE) {
    this.#renderer = renderer
    this.buffer = getDevice(renderer).createBuffer({ size: sizeBytes, usage: usage | BufferUsage.COPY_DST })
  }

  /** The buffer's contribution to the mesh's `memoryBytes`. */
  get bytes(): number {
    return this.buffer.size
  }

  /** Makes the renderer draw `attribute` from this buffer instead of from its array, and returns it. */
  bindToAttribute<Attribute extends BufferAttribute>(attribute: Attribute): Attribute {
    setAttributeBuffer(this.#renderer, attribute, this.buffer)
    this.#attribute = attribute
    return attribute
  }

  write(firstWordIndex: number, data: ArrayBufferView): void {
    const { queue } = getDevice(this.#renderer)
    queue.writeBuffer(this.buffer, firstWordIndex * WORD_BYTES, data as ArrayBufferView<ArrayBuffer>)
  }

  /** The buffer is destroyed after the current render, which may have recorded commands that use it. */
  dispose(): void {
    queueMicrotask(() => {
      this.#attribute?.dispose()
      this.buffer.destroy()
    })
  }
}
