import type { Asset, AssetResource } from "../streaming/asset.ts"
import type { DrawMode } from "../streaming/options.ts"
import type { GpuBuffers } from "./gpu-buffers.ts"
import type { RendererAdapter } from "./renderer-adapter.ts"

/** Pages are uploaded in batches of about this many vertex bytes, and the frame's budget is checked after each. */
const UPLOAD_BATCH_BYTES = 128 * 1024
/** The batch size for filling new buffers with the resident pages, which has no time budget. */
const REFILL_BATCH_BYTES = 1024 * 1024
/** The estimate of a batch's time is the maximum of recent batches. It decays by this factor with each batch. */
const ESTIMATE_DECAY = 0.8
const MIN_ESTIMATE_MS = 0.01

const CONTEXT_EVENT_TYPES = ["webglcontextlost", "webglcontextrestored"]

/**
 * The copy of an asset's vertex arena on the GPU of the renderer that last drew it. The core retains every resident
 * page, so another renderer or a restored context is filled without a request.
 */
export class GpuArena implements AssetResource {
  /** Undefined before the first pass, and while the GPU context is lost. */
  buffers: GpuBuffers | undefined
  /** Whether the most recent buffers' renderer has `WEBGL_multi_draw`. */
  supportsMultiDraw = false
  readonly #asset: Asset
  readonly #drawMode: DrawMode
  #adapter: RendererAdapter | undefined
  #estimatedBatchMs = 0

  constructor(asset: Asset, drawMode: DrawMode) {
    this.#asset = asset
    this.#drawMode = drawMode
  }

  get gpuBufferBytes(): number {
    return this.buffers?.bytes ?? 0
  }

  get externalBytes(): number {
    return this.buffers?.cpuBytes ?? 0
  }

  /** The adapter of the renderer that last drew the asset. */
  get adapter(): RendererAdapter | undefined {
    return this.#adapter
  }

  get isContextLost(): boolean {
    return !!this.#adapter && !this.buffers
  }

  /** Returns the buffers on the adapter's renderer, and frees those on any other. */
  getBuffers(adapter: RendererAdapter): GpuBuffers | undefined {
    if (adapter !== this.#adapter) {
      this.dispose()
      this.#adapter = adapter
      for (const type of CONTEXT_EVENT_TYPES) adapter.canvas.addEventListener(type, this.#onContextChange)
    }
    return this.buffers ?? this.#createBuffers(adapter)
  }

  /** Uploads batches of decoded pages while the frame has time for another. `startMs` is the current time. */
  uploadPages(budgetMs: number, startMs: number): void {
    const { core, context, handle } = this.#asset
    let batchStartMs = startMs
    while (context.hasUploadTime(this.#estimatedBatchMs, budgetMs)) {
      const batch = core.stageUpload(handle, UPLOAD_BATCH_BYTES)
      if (!batch) return
      this.buffers?.upload(batch)
      const elapsedMs = performance.now() - batchStartMs
      batchStartMs += elapsedMs
      this.#estimatedBatchMs = Math.max(elapsedMs, this.#estimatedBatchMs * ESTIMATE_DECAY, MIN_ESTIMATE_MS)
      context.recordUpload(elapsedMs)
    }
  }

  /** The arena remains usable: the next `getBuffers` creates new buffers. */
  dispose(): void {
    for (const type of CONTEXT_EVENT_TYPES) this.#adapter?.canvas.removeEventListener(type, this.#onContextChange)
    this.#adapter = undefined
    this.#disposeBuffers()
  }

  #createBuffers(adapter: RendererAdapter): GpuBuffers | undefined {
    const { core, handle, vertexAttributes } = this.#asset
    const buffers = adapter.createBuffers(vertexAttributes, this.#drawMode)
    if (!buffers) return undefined
    this.buffers = buffers
    this.supportsMultiDraw = buffers.supportsMultiDraw
    core.stageResidentPages(handle, REFILL_BATCH_BYTES, (batch) => buffers.upload(batch))
    return buffers
  }

  #disposeBuffers(): void {
    this.buffers?.dispose()
    this.buffers = undefined
  }

  /** A restored context is refilled at once, so that streaming can finish without another frame. */
  readonly #onContextChange = ({ type }: Event): void => {
    this.#disposeBuffers()
    if (type === "webglcontextrestored" && this.#adapter) this.#createBuffers(this.#adapter)
    this.#asset.notifyChange()
  }
}
