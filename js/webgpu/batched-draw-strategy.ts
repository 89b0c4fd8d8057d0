// Draws the batches that the CPU has selected, without compute passes or indirect draws.
import { InstancedBufferAttribute, type Material, Vector3 } from "three"
import type { InstanceDraw, InstancingModule } from "../bindings/instancing.ts"
import { INSTANCE_COLOR_FLOATS, INSTANCE_MATRIX_FLOATS } from "../bindings/layout.ts"
import type { InstanceView } from "../instancing/instance-view.ts"
import { SKIP_DRAW_COUNT } from "../render/arena-geometry.ts"
import type { GpuBuffers } from "../render/gpu-buffers.ts"
import type { InstancedRenderableMesh } from "../render/instance-backend.ts"
import { copyRegions } from "./copy-regions.ts"
import { deferDispose } from "./defer-dispose.ts"
import { DrawProxy } from "./draw-proxy.ts"
import { type DrawStrategy, getBatchIndex } from "./draw-strategy.ts"
import { disableMotionHistory } from "./three-internals.ts"

/** A batch's new attribute has this many times the required length. */
const GROWTH_FACTOR = 1.5

const NEGATE_X = new Vector3(-1, 1, 1)

/** The instance buffer of wasm/instancing/records.h, in main memory. All views of a mesh share it. */
export class RecordArray {
  floats = new Float32Array(0)
  recordFloats = 0
  /** Increases whenever `floats` changes. */
  version = 0
  readonly #module: InstancingModule

  constructor(module: InstancingModule) {
    this.#module = module
    module.invalidateRecords()
  }

  sync(): void {
    const upload = this.#module.stageRecords()
    if (!upload) return
    const { capacity, recordFloats, bytes } = upload
    const oldFloats = this.floats
    if (capacity !== undefined) this.floats = new Float32Array(capacity * recordFloats)
    copyRegions(upload.retainedRegions, oldFloats, this.floats, recordFloats)
    const uploadedFloats = new Float32Array(bytes.buffer, bytes.byteOffset, upload.count * recordFloats)
    copyRegions(upload.uploadedRegions, uploadedFloats, this.floats, recordFloats)
    this.recordFloats = recordFloats
    this.version++
  }
}

/** The renderer has no base instance parameter, so each batch has its own instance attributes. */
class BatchProxy extends DrawProxy {
  #recordsVersion = 0

  copyRecords(records: RecordArray, { firstRecord, instanceCount }: InstanceDraw): void {
    if (records.version === this.#recordsVersion && instanceCount === this.count) return
    this.#recordsVersion = records.version
    this.count = instanceCount
    const firstFloat = firstRecord * records.recordFloats
    this.instanceMatrix = this.#reserveAttribute(this.instanceMatrix, INSTANCE_MATRIX_FLOATS)
    this.#fillAttribute(this.instanceMatrix, records, firstFloat)
    if (records.recordFloats > INSTANCE_MATRIX_FLOATS) {
      this.instanceColor = this.#reserveAttribute(this.instanceColor, INSTANCE_COLOR_FLOATS)
      this.#fillAttribute(this.instanceColor, records, firstFloat + INSTANCE_MATRIX_FLOATS)
    } else {
      this.instanceColor = null
    }
  }

  override dispose(): this {
    deferDispose(this.instanceMatrix)
    if (this.instanceColor) deferDispose(this.instanceColor)
    return super.dispose()
  }

  /** Returns `attribute`, or a replacement if it has fewer than `count` items. */
  #reserveAttribute(attribute: InstancedBufferAttribute | null, itemSize: number): InstancedBufferAttribute {
    if (attribute && attribute.count >= this.count) return attribute
    if (attribute) deferDispose(attribute)
    const capacity = Math.ceil(this.count * GROWTH_FACTOR)
    const replacement = new InstancedBufferAttribute(new Float32Array(capacity * itemSize), itemSize)
    disableMotionHistory(replacement)
    return replacement
  }

  /** Copies one item from each of `count` consecutive records. The first item starts at `floats[firstFloat]`. */
  #fillAttribute(attribute: InstancedBufferAttribute, { floats, recordFloats }: RecordArray, firstFloat: number): void {
    const { array, itemSize } = attribute
    const { count } = this
    for (let slot = 0; slot < count; slot++) {
      const sourceOffset = firstFloat + slot * recordFloats
      const destinationOffset = slot * itemSize
      for (let i = 0; i < itemSize; i++) array[destinationOffset + i] = floats[sourceOffset + i]
    }
    attribute.clearUpdateRanges()
    attribute.addUpdateRange(0, count * itemSize)
    attribute.needsUpdate = true
  }
}

export class BatchedDrawStrategy implements DrawStrategy {
  readonly buffers: GpuBuffers
  readonly hasColors: boolean
  readonly #mesh: InstancedRenderableMesh
  readonly #view: InstanceView
  readonly #records: RecordArray
  /** Keyed by batch index. */
  readonly #proxies = new Map<number, BatchProxy>()

  constructor(mesh: InstancedRenderableMesh, view: InstanceView, buffers: GpuBuffers, records: RecordArray) {
    this.buffers = buffers
    this.hasColors = !!mesh.instanceColor
    this.#mesh = mesh
    this.#view = view
    this.#records = records
  }

  prepare(): boolean {
    this.#records.sync()
    return true
  }

  draw(material: Material, materialIndex: number | undefined, drawProxy: (proxy: DrawProxy) => void): void {
    const { geometry } = this.#mesh
    // All proxies are filled before any is drawn, because a shadow pass can be nested in a draw and move the records.
    const proxies: BatchProxy[] = []
    for (const draw of this.#view.listDraws()) {
      // These buffers always use compact indices. Requesting "compact" would also upload them again for every draw.
      this.#view.cuts[draw.lodIndex]?.bindCut(geometry, this.buffers, "ranges")
      const { start, count } = materialIndex === undefined ? geometry.drawRange : geometry.groups[materialIndex]
      if (count === SKIP_DRAW_COUNT) continue
      const proxy = this.#getProxy(getBatchIndex(draw.lodIndex, draw.isMirrored))
      proxy.sync(this.#mesh, material)
      // The records of mirrored instances require a mirrored mesh.
      if (draw.isMirrored) proxy.matrixWorld.scale(NEGATE_X)
      proxy.copyRecords(this.#records, draw)
      proxy.geometry.setIndex(geometry.index)
      proxy.geometry.setDrawRange(start, count)
      proxies.push(proxy)
    }
    geometry.index = null
    for (const proxy of proxies) drawProxy(proxy)
  }

  getReportedDraws(): readonly InstanceDraw[] {
    return this.#view.listDraws()
  }

  dispose(): void {
    for (const proxy of this.#proxies.values()) proxy.dispose()
  }

  #getProxy(batchIndex: number): BatchProxy {
    let proxy = this.#proxies.get(batchIndex)
    if (!proxy) {
      proxy = new BatchProxy(this.buffers)
      this.#proxies.set(batchIndex, proxy)
    }
    return proxy
  }
}
