import type { BufferAttribute } from "three"
import type { WebGPURenderer } from "three/webgpu"
import type { AttributeSync } from "../instancing/attribute-sync.ts"
import { DeviceBuffer, WORD_BYTES } from "./device-buffer.ts"

const copies = new WeakMap<AttributeSync, GpuAttributeCopy>()

/** The matrices or the colors of all instances in a storage buffer. The views of a mesh share it by reference count. */
export class GpuAttributeCopy extends DeviceBuffer {
  readonly #sync: AttributeSync
  #referenceCount = 0

  /** Returns the copy that `sync` updates, and initializes a new one from `attribute`. Call `dispose` once for each call. */
  static acquire(renderer: WebGPURenderer, sync: AttributeSync, attribute: BufferAttribute): GpuAttributeCopy {
    const copy = copies.get(sync) ?? new GpuAttributeCopy(renderer, sync, attribute)
    copy.#referenceCount++
    return copy
  }

  private constructor(renderer: WebGPURenderer, sync: AttributeSync, attribute: BufferAttribute) {
    const floatCount = sync.capacity * sync.floatsPerInstance
    super(renderer, floatCount * WORD_BYTES)
    this.#sync = sync
    this.write(0, attribute.array.subarray(0, floatCount))
    sync.onWrite = (firstId, floats) => this.write(firstId * sync.floatsPerInstance, floats)
    copies.set(sync, this)
  }

  /** Each view reports an equal fraction, so that the total counts the buffer once. */
  override get bytes(): number {
    return super.bytes / this.#referenceCount
  }

  override dispose(): void {
    this.#referenceCount--
    if (this.#referenceCount > 0) return
    copies.delete(this.#sync)
    this.#sync.onWrite = undefined
    super.dispose()
  }
}
