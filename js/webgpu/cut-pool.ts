// Stores all cuts of one view in one buffer, which is both an input of the compute passes and the index buffer of the
// draws. `CutRegion` in cull-shader.ts describes the contents of a region. Offsets and lengths are in 32-bit words.
import { BufferAttribute } from "three"
import type { WebGPURenderer } from "three/webgpu"
import { FIRST_DEDICATED_LOD } from "../bindings/layout.ts"
import type { InstanceCut } from "../instancing/cuts.ts"
import type { Asset } from "../streaming/asset.ts"
import { CUT_REGION_WORDS } from "./cull-shader.ts"
import { BufferUsage, DeviceBuffer, WORD_BYTES } from "./device-buffer.ts"
import { getBatchLodIndex, isMirroredBatch } from "./draw-strategy.ts"
import { getDevice } from "./three-internals.ts"
import { CLUSTER_RECORD_WORDS } from "./wgsl-structs.ts"

/** A new region has this many times the length of its cut. */
const REGION_GROWTH_FACTOR = 1.5
/** A new buffer has this many times the total capacity of its regions. */
const POOL_GROWTH_FACTOR = 2
/** The buffer is reallocated when it exceeds `SHRINK_RATIO` times the length of a new one by `SHRINK_SLACK_WORDS`. */
const SHRINK_RATIO = 4
const SHRINK_SLACK_WORDS = 2 ** 22

/** The part of the buffer that belongs to one batch. */
interface Region {
  readonly firstWord: number
  readonly capacity: number
  /** The cut that the region contains, if any, and its version when it was written. */
  cut: InstanceCut | undefined
  cutVersion: number
  length: number
  clusterCount: number
}

function isDedicatedBatch(batchIndex: number): boolean {
  return getBatchLodIndex(batchIndex) >= FIRST_DEDICATED_LOD
}

/** Reverses the winding order of each triangle in place. */
function flipWinding(indices: Uint32Array): void {
  for (let i = 0; i < indices.length; i += 3) {
    const firstIndex = indices[i]
    indices[i] = indices[i + 1]
    indices[i + 1] = firstIndex
  }
}

export class CutPool {
  /** `sync` may replace the buffer and its attribute. */
  buffer!: DeviceBuffer
  indexAttribute!: BufferAttribute
  /** The batches that have a cut. The finest come first, because they occlude the most. */
  batchIndices: number[] = []
  /** The number of clusters in the largest dedicated cut. */
  maxClusterCount = 0
  /** Increases whenever the contents change. */
  version = 0
  readonly #renderer: WebGPURenderer
  readonly #asset: Asset
  readonly #regionTable: Uint32Array
  /** Regions are allocated consecutively. One that is outgrown is abandoned until the buffer is reallocated. */
  #allocatedWords = 0
  /** Indexed by batch. */
  #regions: Region[] = []

  /** The pool writes the shader's `CutRegion` for each batch to `regionTable`. */
  constructor(renderer: WebGPURenderer, asset: Asset, regionTable: Uint32Array) {
    this.#renderer = renderer
    this.#asset = asset
    this.#regionTable = regionTable
    this.#replaceBuffer(1)
  }

  /**
   * Uploads the cuts that have changed. `cuts` is keyed by batch index, finest first. Returns false if they exceed the
   * device's largest buffer, after which the pool must not be used.
   */
  sync(cuts: Map<number, InstanceCut>): boolean {
    const oldVersion = this.version
    for (const batchIndex of this.batchIndices) if (!cuts.has(batchIndex)) this.#clearRegion(batchIndex)
    let fitsInBuffer = true
    cuts.forEach((cut, batchIndex) => {
      const region = this.#regions[batchIndex]
      const hasChanged = cut.refreshVersion() !== region?.cutVersion || cut !== region.cut
      if (hasChanged && fitsInBuffer) fitsInBuffer = this.#writeCut(cut, batchIndex)
    })
    if (fitsInBuffer && this.version === oldVersion) return true

    this.batchIndices = [...cuts.keys()]
    const needsReallocation = !fitsInBuffer || this.#isUnderused()
    if (needsReallocation && !this.#reallocate(cuts)) return false
    this.maxClusterCount = 0
    for (const batchIndex of this.batchIndices) {
      if (isDedicatedBatch(batchIndex))
        this.maxClusterCount = Math.max(this.maxClusterCount, this.#regions[batchIndex].clusterCount)
    }
    return true
  }

  get #capacity(): number {
    return this.buffer.bytes / WORD_BYTES
  }

  #replaceBuffer(capacity: number): void {
    this.buffer?.dispose()
    this.buffer = new DeviceBuffer(this.#renderer, capacity * WORD_BYTES, BufferUsage.STORAGE | BufferUsage.INDEX)
    this.indexAttribute = this.buffer.bindToAttribute(new BufferAttribute(new Uint32Array(3), 1))
  }

  #allocateRegion(batchIndex: number, capacity: number): Region {
    const region = {
      firstWord: this.#allocatedWords,
      capacity,
      cut: undefined,
      cutVersion: -1,
      length: 0,
      clusterCount: 0,
    }
    this.#regions[batchIndex] = region
    this.#allocatedWords += capacity
    return region
  }

  #clearRegion(batchIndex: number): void {
    this.#regions[batchIndex].cut = undefined
    this.#regionTable.fill(0, batchIndex * CUT_REGION_WORDS, (batchIndex + 1) * CUT_REGION_WORDS)
    this.version++
  }

  /** `clusterWords` is the result of `Core.viewClusterRecords`. A dedicated cut also stores its indices after culling. */
  #getCutLength(clusterWords: Uint32Array, batchIndex: number): number {
    const indexCount = clusterWords[this.#asset.materialCount - 1]
    return clusterWords.length + (isDedicatedBatch(batchIndex) ? 2 : 1) * indexCount
  }

  /**
   * Returns the capacity that each of `batchIndices` gets in a new buffer. Dedicated cuts are reassigned to other instances,
   * so their regions keep their capacity, up to that of the largest current dedicated cut.
   */
  #getTargetCapacities(cutLengths: number[]): number[] {
    const { batchIndices } = this
    const dedicatedLengths = cutLengths.filter((_, i) => isDedicatedBatch(batchIndices[i]))
    const maxDedicatedCapacity = Math.max(0, ...dedicatedLengths) * REGION_GROWTH_FACTOR
    return batchIndices.map((batchIndex, i) => {
      const oldCapacity = this.#regions[batchIndex]?.capacity ?? 0
      const retainedCapacity = isDedicatedBatch(batchIndex) ? Math.min(oldCapacity, maxDedicatedCapacity) : 0
      return Math.ceil(Math.max(cutLengths[i] * REGION_GROWTH_FACTOR, retainedCapacity))
    })
  }

  #isUnderused(): boolean {
    if (this.#capacity <= SHRINK_SLACK_WORDS) return false
    const cutLengths = this.batchIndices.map((batchIndex) => this.#regions[batchIndex].length)
    const requiredWords = this.#getTargetCapacities(cutLengths).reduce((sum, capacity) => sum + capacity, 0)
    return this.#capacity > SHRINK_SLACK_WORDS + SHRINK_RATIO * POOL_GROWTH_FACTOR * requiredWords
  }

  /** Writes all cuts to a new buffer. Returns false if the device does not support the required size. */
  #reallocate(cuts: Map<number, InstanceCut>): boolean {
    const { core } = this.#asset
    const cutLengths = [...cuts].map(([batchIndex, cut]) =>
      this.#getCutLength(core.viewClusterRecords(cut.handle), batchIndex),
    )
    const capacities = this.#getTargetCapacities(cutLengths)
    this.#regions = []
    this.#allocatedWords = 0
    for (const [i, batchIndex] of this.batchIndices.entries()) this.#allocateRegion(batchIndex, capacities[i])

    const { limits } = getDevice(this.#renderer)
    const maxWords = Math.floor(Math.min(limits.maxStorageBufferBindingSize, limits.maxBufferSize) / WORD_BYTES)
    if (this.#allocatedWords > maxWords) return false
    this.#replaceBuffer(Math.min(POOL_GROWTH_FACTOR * this.#allocatedWords, maxWords))
    for (const [batchIndex, cut] of cuts) this.#writeCut(cut, batchIndex)
    return true
  }

  /** Returns false if the cut does not fit in the buffer. */
  #writeCut(cut: InstanceCut, batchIndex: number): boolean {
    const { core, materialCount } = this.#asset
    const clusterWords = core.viewClusterRecords(cut.handle)
    const length = this.#getCutLength(clusterWords, batchIndex)
    let region = this.#regions[batchIndex]
    if (!region || length > region.capacity)
      region = this.#allocateRegion(batchIndex, Math.ceil(length * REGION_GROWTH_FACTOR))
    if (this.#allocatedWords > this.#capacity) return false

    const { firstWord } = region
    const firstIndex = firstWord + clusterWords.length
    const clusterCount = (clusterWords.length - materialCount) / CLUSTER_RECORD_WORDS
    this.buffer.write(firstWord, clusterWords)
    // This call invalidates `clusterWords`. Its result is recomputed by each call, so it can be modified.
    const indices = core.viewDrawIndices(cut.handle).subarray(materialCount)
    // All batches are drawn with one pipeline, so the indices of mirrored instances must restore the winding order.
    if (isMirroredBatch(batchIndex)) flipWinding(indices)
    this.buffer.write(firstIndex, indices)

    this.#regionTable.set([firstWord, clusterCount, firstIndex, indices.length], batchIndex * CUT_REGION_WORDS)
    region.cut = cut
    region.cutVersion = cut.refreshVersion()
    region.length = length
    region.clusterCount = clusterCount
    this.version++
    return true
  }
}
