import type { BufferAttribute, TypedArray } from "three"

/** Receives the values of consecutive instances. `floats` is a view of the attribute's array. */
export type InstanceWriter = (firstId: number, floats: TypedArray) => void

/** Limits the size of the wasm module's input buffer. */
const MAX_INSTANCES_PER_WRITE = 1024
/** Beyond this many separate ranges, it is faster to compare the entire attribute. */
const MAX_DIRTY_RANGES = 4096

/** Tracks the changes of `instanceMatrix` or `instanceColor`, and writes them to the wasm module. */
export class AttributeSync {
  /** The number of instances. */
  readonly capacity: number
  readonly floatsPerInstance: number
  /** Increases with each range that is written. */
  version = 0
  /** Also receives each written range, for a copy of the attribute on the GPU. */
  onWrite: InstanceWriter | undefined
  readonly #writeToModule: InstanceWriter
  /** Pairs of a first instance ID and an exclusive end. */
  #dirtyRanges: number[] = []
  #attribute: BufferAttribute | undefined
  #attributeVersion = 0

  constructor(capacity: number, floatsPerInstance: number, writeToModule: InstanceWriter) {
    this.capacity = capacity
    this.floatsPerInstance = floatsPerInstance
    this.#writeToModule = writeToModule
  }

  /** Whether `sync` has been called since construction or the last `detach`. */
  get hasAttribute(): boolean {
    return !!this.#attribute
  }

  markDirty(instanceId: number): void {
    const ranges = this.#dirtyRanges
    const lastIndex = ranges.length - 1
    const extendsLastRange = lastIndex > 0 && instanceId >= ranges[lastIndex - 1] && instanceId <= ranges[lastIndex]
    if (extendsLastRange) ranges[lastIndex] = Math.max(ranges[lastIndex], instanceId + 1)
    else if (lastIndex < 2 * MAX_DIRTY_RANGES) ranges.push(instanceId, instanceId + 1)
    else this.#markAllDirty()
  }

  /** Writes the instances of `markDirty`, and those that a renderer would upload for `needsUpdate` and `updateRanges`. */
  sync(attribute: BufferAttribute): void {
    if (attribute !== this.#attribute || attribute.version !== this.#attributeVersion) this.#takeUpdateRanges(attribute)
    const ranges = this.#dirtyRanges
    if (ranges.length === 0) return
    for (let i = 0; i < ranges.length; i += 2) this.#writeRange(attribute.array, ranges[i], ranges[i + 1])
    ranges.length = 0
  }

  /** Makes the next `sync` write the entire attribute. */
  detach(): void {
    this.#attribute = undefined
  }

  #markAllDirty(): void {
    this.#dirtyRanges = [0, this.capacity]
  }

  #takeUpdateRanges(attribute: BufferAttribute): void {
    const { floatsPerInstance } = this
    if (attribute !== this.#attribute || attribute.updateRanges.length === 0) this.#markAllDirty()
    for (const { start, count } of attribute.updateRanges)
      this.#dirtyRanges.push(Math.floor(start / floatsPerInstance), Math.ceil((start + count) / floatsPerInstance))
    attribute.clearUpdateRanges()
    this.#attribute = attribute
    this.#attributeVersion = attribute.version
  }

  /** The range comes from the application, so it may be fractional or out of bounds. */
  #writeRange(array: TypedArray, rangeStart: number, rangeEnd: number): void {
    const { floatsPerInstance } = this
    const startId = Math.max(Math.floor(rangeStart), 0)
    const endId = Math.floor(Math.min(rangeEnd, this.capacity, array.length / floatsPerInstance))
    if (startId >= endId) return
    this.version++
    this.onWrite?.(startId, array.subarray(startId * floatsPerInstance, endId * floatsPerInstance))
    for (let firstId = startId; firstId < endId; firstId += MAX_INSTANCES_PER_WRITE) {
      const sliceEndId = Math.min(firstId + MAX_INSTANCES_PER_WRITE, endId)
      this.#writeToModule(firstId, array.subarray(firstId * floatsPerInstance, sliceEndId * floatsPerInstance))
    }
  }
}
