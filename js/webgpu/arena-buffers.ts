// The arena as ordinary attributes with arrays, the only kind that both backends of WebGPURenderer accept. The renderer
// uploads the ranges that have changed.
import { BufferAttribute, type TypedArray } from "three"
import { COMPONENT_FLOAT32, COMPONENT_SNORM10 } from "../bindings/layout.ts"
import type { GpuBuffers, GpuIndexBuffer, GpuResource, UploadBatch, VertexAttribute } from "../render/gpu-buffers.ts"
import { copyRegions, forEachRegion } from "./copy-regions.ts"
import { deferDispose } from "./defer-dispose.ts"

/** An attribute that no material reads is never uploaded, so without a limit its update ranges would grow forever. */
const MAX_UPDATE_RANGES = 1024

/** A new index array is this many times the required length. */
const INDEX_GROWTH_FACTOR = 1.2
/** An index array is replaced when it exceeds twice the required length by more than this many indices. */
const INDEX_SHRINK_SLACK = 16384
/** An index array has at least one triangle, because a GPU buffer cannot be empty. */
const MIN_INDEX_CAPACITY = 3

/** WebGPU has no signed 10-bit vertex format, so `COMPONENT_SNORM10` is stored as four 16-bit components. */
const WIDENED_COMPONENT_COUNT = 4
const WIDENED_WORD_COUNT = 2

function addUpdateRange(attribute: BufferAttribute, start: number, count: number): void {
  if (attribute.updateRanges.length < MAX_UPDATE_RANGES) attribute.addUpdateRange(start, count)
  else attribute.updateRanges = [{ start: 0, count: attribute.array.length }]
  attribute.needsUpdate = true
}

/** Moves each 10-bit component to the top of a 16-bit one. The fourth component is zero. */
function widenSnorm10(packedWords: Uint32Array, destination: Uint32Array, firstWordIndex: number): void {
  let wordIndex = firstWordIndex
  for (const packed of packedWords) {
    destination[wordIndex] = ((packed & 0x3ff) << 6) | ((packed & 0xffc00) << 12)
    destination[wordIndex + 1] = (packed >>> 14) & 0xffc0
    wordIndex += WIDENED_WORD_COUNT
  }
}

function createAttribute({ componentType, componentCount }: VertexAttribute, vertexCount: number): BufferAttribute {
  if (componentType === COMPONENT_FLOAT32)
    return new BufferAttribute(new Float32Array(vertexCount * componentCount), componentCount)
  const isWidened = componentType === COMPONENT_SNORM10
  const itemSize = isWidened ? WIDENED_COMPONENT_COUNT : componentCount
  const array: TypedArray = isWidened ? new Int16Array(vertexCount * itemSize) : new Uint16Array(vertexCount * itemSize)
  const isNormalized = true
  return new BufferAttribute(array, itemSize, isNormalized)
}

class WebGPUIndexBuffer implements GpuIndexBuffer, GpuResource {
  attribute = new BufferAttribute(new Uint32Array(MIN_INDEX_CAPACITY), 1)
  readonly #resources: Set<GpuResource>

  constructor(resources: Set<GpuResource>) {
    this.#resources = resources
    resources.add(this)
  }

  get bytes(): number {
    return this.attribute.array.byteLength
  }

  write(indices: Uint32Array, firstIndex: number, indexCount: number): void {
    const capacity = this.attribute.array.length
    if (indexCount > capacity || indexCount * 2 + INDEX_SHRINK_SLACK < capacity) {
      deferDispose(this.attribute)
      const newCapacity = Math.ceil(indexCount * INDEX_GROWTH_FACTOR) + MIN_INDEX_CAPACITY
      this.attribute = new BufferAttribute(new Uint32Array(newCapacity), 1)
    }
    const attribute: BufferAttribute & { count: number } = this.attribute
    attribute.array.set(indices.subarray(firstIndex, firstIndex + indexCount))
    attribute.count = indexCount
    attribute.clearUpdateRanges()
    if (indexCount > 0) addUpdateRange(attribute, 0, indexCount)
  }

  dispose(): void {
    if (this.#resources.delete(this)) deferDispose(this.attribute)
  }
}

export class WebGPUArenaBuffers implements GpuBuffers {
  readonly attributes: Record<string, BufferAttribute> = {}
  readonly resources = new Set<GpuResource>()
  readonly supportsMultiDraw = false
  readonly rangeDrawer = undefined
  readonly #formats: readonly VertexAttribute[]

  constructor(formats: readonly VertexAttribute[]) {
    this.#formats = formats
  }

  get bytes(): number {
    let totalBytes = this.#vertexBytes
    for (const resource of this.resources) totalBytes += resource.bytes
    return totalBytes
  }

  /** The arrays of the vertex and index attributes, which count against the memory budget. Instance buffers do not. */
  get cpuBytes(): number {
    let totalBytes = this.#vertexBytes
    for (const resource of this.resources) if (resource instanceof WebGPUIndexBuffer) totalBytes += resource.bytes
    return totalBytes
  }

  get #vertexBytes(): number {
    let totalBytes = 0
    for (const { name } of this.#formats) totalBytes += this.attributes[name]?.array.byteLength ?? 0
    return totalBytes
  }

  createIndexBuffer(): GpuIndexBuffer {
    return new WebGPUIndexBuffer(this.resources)
  }

  upload({ capacity, retainedRegions, count, bytes, uploadedRegions }: UploadBatch): void {
    let streamOffset = bytes.byteOffset
    for (const format of this.#formats) {
      if (capacity !== undefined) this.#reallocate(format, capacity, retainedRegions)
      const streamBytes = count * format.sizeBytes
      this.#writeVertices(format, new Uint32Array(bytes.buffer, streamOffset, streamBytes / 4), uploadedRegions)
      streamOffset += streamBytes
    }
  }

  dispose(): void {
    for (const resource of this.resources) resource.dispose()
    for (const attribute of Object.values(this.attributes)) deferDispose(attribute)
  }

  #reallocate(format: VertexAttribute, capacity: number, retainedRegions: Uint32Array): void {
    const oldAttribute = this.attributes[format.name]
    const attribute = createAttribute(format, Math.max(capacity, 1))
    this.attributes[format.name] = attribute
    if (!oldAttribute) return
    copyRegions(retainedRegions, oldAttribute.array, attribute.array, attribute.itemSize)
    deferDispose(oldAttribute)
  }

  /** `streamWords` is one attribute's part of an upload batch. */
  #writeVertices(format: VertexAttribute, streamWords: Uint32Array, regions: Uint32Array): void {
    if (regions.length === 0) return
    const attribute = this.attributes[format.name]
    const attributeWords = new Uint32Array(attribute.array.buffer)
    const wordsPerVertex = format.sizeBytes / 4
    forEachRegion(regions, (sourceIndex, destinationIndex, vertexCount) => {
      const words = streamWords.subarray(sourceIndex * wordsPerVertex, (sourceIndex + vertexCount) * wordsPerVertex)
      if (format.componentType === COMPONENT_SNORM10)
        widenSnorm10(words, attributeWords, destinationIndex * WIDENED_WORD_COUNT)
      else attributeWords.set(words, destinationIndex * wordsPerVertex)
      addUpdateRange(attribute, destinationIndex * attribute.itemSize, vertexCount * attribute.itemSize)
    })
  }
}
