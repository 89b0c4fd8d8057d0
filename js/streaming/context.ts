import { compileCoreModule } from "../bindings/compile.ts"
import { Core } from "../bindings/core.ts"
import { PageDecoder } from "./page-decoder.ts"
import { RequestDispatcher, type RequestOwner } from "./request-dispatcher.ts"

/** This is well within the memory that a mobile browser gives a page. */
const DEFAULT_MEMORY_BUDGET_BYTES = 256 * 2 ** 20
/** The core's stack, its scratch buffers, and the step by which its memory grows. */
const CORE_OVERHEAD_BYTES = 6 * 2 ** 20
const UPDATE_INTERVAL_MS = 16
/** A longer gap between frames advances the render clock by only this much. */
const MAX_FRAME_INTERVAL_MS = 50
/** The interval, on the render clock, at which unused views are removed. */
const VIEW_CLEANUP_INTERVAL_MS = 250
/** An upload starts only if this multiple of its estimated time fits in the frame's budget. */
const UPLOAD_TIME_MARGIN = 1.5

/** @internal An object with work to do between frames. */
export interface Updatable {
  /** Does the work that is due. Returns whether another update is required. */
  update(nowMs: number): boolean
  /** Releases the state of views that recent frames did not use. */
  removeUnusedViews(): void
}

/** @internal */
export interface MemoryUsage {
  /** The memory that counts against the budget and that the core does not track. */
  readonly externalBytes: number
  /** The size of the GPU buffers, which the core tracks. */
  readonly gpuBufferBytes: number
}

let sharedContext: StreamContext | undefined

/** The state that meshes share: the memory budget, the request queue and the decode workers. */
export class StreamContext {
  /** The limit, in bytes, for GPU buffers, textures and their copies in main memory. It is allocated on demand. */
  memoryBudget: number
  /** @internal */
  readonly decoder = new PageDecoder(0)
  /** @internal The assets, by their id in the core. */
  readonly assets = new Map<number, RequestOwner & MemoryUsage>()
  /** @internal */
  readonly requestDispatcher = new RequestDispatcher(this)
  /** @internal */
  readonly updatables = new Set<Updatable>()
  /** @internal The render clock, which advances only while frames are being rendered. */
  renderClockMs = 0
  /** @internal The time that the current frame has spent on uploads. */
  frameUploadMs = 0

  #core: Core | undefined
  #coreReady: Promise<void> | undefined
  #referenceCount = 0
  #updateTimer: ReturnType<typeof setTimeout> | undefined
  /** The sum of the assets' `externalBytes` at the last update. */
  #externalBytes = 0
  #frameId = -1
  #lastFrameMs = 0
  #lastCleanupRenderClockMs = 0

  /** The context of every mesh that is loaded without the `context` option. */
  static get shared(): StreamContext {
    sharedContext ??= new StreamContext()
    return sharedContext
  }

  /** The default `memoryBudget` is 256 MiB. */
  constructor({ memoryBudget = DEFAULT_MEMORY_BUDGET_BYTES }: { memoryBudget?: number } = {}) {
    this.memoryBudget = memoryBudget
  }

  /** The memory in use that counts against the budget. WebAssembly memory never shrinks, so it counts at its peak. */
  get memoryBytes(): number {
    let totalBytes = this.#core?.memoryBytes ?? 0
    for (const asset of this.assets.values()) totalBytes += asset.externalBytes + asset.gpuBufferBytes
    return totalBytes
  }

  /** @internal It exists from the time that `acquire` resolves until the last `release`. */
  get core(): Core {
    if (!this.#core) throw new Error("StreamContext: the core is not loaded, because the context has no mesh.")
    return this.#core
  }

  /** @internal Adds a reference, and resolves when `core` exists. Call `release` afterward, even if it rejects. */
  acquire(): Promise<void> {
    this.#referenceCount++
    if (this.#coreReady) return this.#coreReady
    const coreReady: Promise<void> = compileCoreModule()
      .then(Core.create)
      .then((core) => {
        // The last reference may have been released in the meantime.
        if (this.#coreReady === coreReady) this.#core = core
      })
    this.#coreReady = coreReady
    return coreReady
  }

  /** @internal Removes a reference. The last one terminates the workers and drops the core, to free its memory. */
  release(): void {
    this.#referenceCount--
    if (this.#referenceCount > 0) return
    this.decoder.dispose()
    clearTimeout(this.#updateTimer)
    this.#updateTimer = undefined
    this.#externalBytes = 0
    this.#coreReady = undefined
    this.#core = undefined
  }

  /** @internal Passes the current time and the memory budget to the core. Returns that time. */
  syncClock(): number {
    const nowMs = performance.now()
    this.core.setTime(nowMs, this.memoryBudget, this.#externalBytes + CORE_OVERHEAD_BYTES)
    return nowMs
  }

  /** @internal Advances the render clock at the first pass of each frame. */
  recordPass(frameId: number, nowMs: number): void {
    if (frameId === this.#frameId) return
    this.#frameId = frameId
    this.renderClockMs += Math.min(nowMs - this.#lastFrameMs, MAX_FRAME_INTERVAL_MS)
    this.#lastFrameMs = nowMs
    if (this.renderClockMs - this.#lastCleanupRenderClockMs < VIEW_CLEANUP_INTERVAL_MS) return
    this.#lastCleanupRenderClockMs = this.renderClockMs
    for (const updatable of this.updatables) updatable.removeUnusedViews()
  }

  /** @internal Whether an upload is likely to fit in `budgetMs`. The first upload of a frame always does. */
  hasUploadTime(estimatedMs: number, budgetMs: number): boolean {
    return this.frameUploadMs === 0 || this.frameUploadMs + UPLOAD_TIME_MARGIN * estimatedMs < budgetMs
  }

  /** @internal Adds to `frameUploadMs`. For this purpose, a frame ends with the current task. */
  recordUpload(elapsedMs: number): void {
    if (this.frameUploadMs === 0) queueMicrotask(this.#resetFrameUploadTime)
    // A coarse clock may measure 0, which would mean that the frame has uploaded nothing.
    this.frameUploadMs += elapsedMs || Number.MIN_VALUE
  }

  /** @internal Runs the updatables until none has work left. It uses a timer, so it does not depend on frames. */
  scheduleUpdate(): void {
    if (this.#referenceCount > 0) this.#updateTimer ??= setTimeout(this.#update, UPDATE_INTERVAL_MS)
  }

  readonly #resetFrameUploadTime = (): void => {
    this.frameUploadMs = 0
  }

  readonly #update = (): void => {
    this.#updateTimer = undefined
    if (!this.#core) return
    this.#externalBytes = 0
    for (const asset of this.assets.values()) {
      this.#externalBytes += asset.externalBytes
      this.requestDispatcher.updatePoolPriorities(asset)
    }
    const nowMs = this.syncClock()
    this.requestDispatcher.dispatchRequests()
    for (const updatable of this.updatables) if (updatable.update(nowMs)) this.scheduleUpdate()
    // An event listener may have disposed the last mesh.
    if (this.#core) this.requestDispatcher.dispatchRequests()
  }
}
