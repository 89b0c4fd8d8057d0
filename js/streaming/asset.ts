import { Box3, Vector3 } from "three"
import type {
  AssetHandle,
  AssetInfo,
  AssetSettings,
  Core,
  CoreStats,
  VertexAttribute,
  ViewHandle,
} from "../bindings/core.ts"
import type { Bounds, Manifest } from "../format/manifest.ts"
import type { BuildFiles } from "../net/build-files.ts"
import type { PoolClient } from "../net/fetch-pool.ts"
import { HttpRangeReader, type RangeReader } from "../net/range-reader.ts"
import { createCorruptFileError, createDisposedError, type StreamError } from "../net/stream-error.ts"
import type { MemoryUsage, StreamContext } from "./context.ts"
import type { ClusteredMeshOptions, Settings } from "./options.ts"
import { type DecodeJobSource, PageDecoder } from "./page-decoder.ts"
import type { RequestOwner } from "./request-dispatcher.ts"

/** About 1 ms of decoding, so that pages reach the GPU steadily and the main thread is never blocked for long. */
const DECODE_BATCH_BYTES = 48 * 1024
const ROOT_UPLOAD_BATCH_BYTES = 1024 * 1024
/** The part of the memory budget that all assets together may use to cache entire files. */
const FILE_CACHE_BUDGET_FRACTION = 0.25
/** `scheduler.cooldownFrames` counts frames of this rate. */
const FRAMES_PER_SECOND = 60

/** A mesh that uses an asset. The asset is disposed when its last listener is removed. */
export interface AssetListener {
  onError(error: StreamError): void
  /** The rendered image would change, although no cut has. */
  onChange(): void
}

/** Something outside the core that uses memory on behalf of an asset, and is disposed with it. */
export interface AssetResource extends MemoryUsage {
  dispose(): void
}

/** The origin of an asset's bytes. */
export interface AssetSource {
  manifest: Manifest
  files: BuildFiles
  /** The default reads ranges of `files` over HTTP. */
  rangeReader?: RangeReader | undefined
}

function createAssetSettings(manifest: Manifest, options: ClusteredMeshOptions): AssetSettings {
  const { scheduler = {} } = options
  return {
    maxPageCount: options.slots,
    isUniformLodReduction: options.budget,
    protectMs: options.protectMs,
    materialCount: manifest.materials?.length,
    drawsRanges: options.drawMode === "ranges",
    maxRequestCount: options.pool ? Number.POSITIVE_INFINITY : scheduler.concurrency,
    coalesceGapBytes: scheduler.coalesceGap,
    maxBatchBytes: scheduler.maxBatchBytes,
    abortGraceMs: scheduler.graceMs,
    abortBelowFraction: scheduler.abortBelow,
    cooldownMs: scheduler.cooldownFrames && (scheduler.cooldownFrames * 1000) / FRAMES_PER_SECOND,
  }
}

/** One loaded build: the handle of an asset in the core, with its I/O. A mesh and its clones share one. */
export class Asset implements RequestOwner, MemoryUsage, DecodeJobSource {
  readonly context: StreamContext
  readonly manifest: Manifest
  readonly files: BuildFiles
  readonly info: AssetInfo
  readonly handle: AssetHandle
  readonly materialCount: number
  readonly vertexAttributes: readonly VertexAttribute[]
  /** The maximum number of resident pages. */
  readonly slots: number
  readonly pool: PoolClient | undefined
  readonly usesPriorityPerByte: boolean
  readonly decoder: PageDecoder
  /** The origin of the stored positions, in source coordinates. */
  readonly origin: Vector3
  /** The bounding box, relative to `origin`. */
  readonly box: Box3

  // Both are cleared on disposal, because an application may keep a disposed mesh in a cache for a long time.
  #core: Core | undefined
  /** The arguments of the last `configureAsset` call. */
  #appliedBudget: boolean | undefined
  #appliedProtectMs: number | undefined
  #rangeReader: RangeReader | undefined
  readonly #listeners = new Set<AssetListener>()
  readonly #resources: AssetResource[] = []
  readonly #disposalController = new AbortController()
  #lastError: StreamError | undefined

  /**
   * Creates an asset from its head file, or returns undefined if `head` is corrupt. The asset takes over one reference
   * from `context.acquire`, which must have resolved.
   */
  static create(
    context: StreamContext,
    source: AssetSource,
    head: Uint8Array,
    options: ClusteredMeshOptions,
  ): Asset | undefined {
    const info = context.core.createAsset(head, createAssetSettings(source.manifest, options))
    return info && new Asset(context, source, info, options)
  }

  private constructor(context: StreamContext, source: AssetSource, info: AssetInfo, options: ClusteredMeshOptions) {
    const { manifest, files } = source
    const { pool, decoder, decodeWorkers } = options
    this.context = context
    this.manifest = manifest
    this.files = files
    this.info = info
    this.handle = info.handle
    this.materialCount = info.materialCount
    this.vertexAttributes = info.attributes
    this.slots = options.slots ?? Number.POSITIVE_INFINITY
    this.pool = pool && ("submit" in pool ? pool : pool.client())
    this.usesPriorityPerByte = options.scheduler?.valuePerByte ?? false
    this.decoder = decoder ?? (decodeWorkers === 0 ? new PageDecoder(0) : context.decoder)
    this.origin = new Vector3(...manifest.origin)
    this.box = this.#createLocalBox(manifest.bounds)
    this.#core = context.core
    this.#rangeReader =
      source.rangeReader ??
      new HttpRangeReader(files, {
        disposalSignal: this.#disposalController.signal,
        getMaxCacheBytes: () => (context.memoryBudget * FILE_CACHE_BUDGET_FRACTION) / context.assets.size,
      })
    if (manifest.roots) this.#addClipBoxes(manifest.roots)
    context.assets.set(info.id, this)
    context.syncClock()
    this.#makeRootPagesResident()
  }

  get isDisposed(): boolean {
    return !this.#core
  }

  /** Throws if the asset is disposed. */
  get core(): Core {
    if (!this.#core) throw createDisposedError()
    return this.#core
  }

  /** Throws if the asset is disposed. */
  get rangeReader(): RangeReader {
    if (!this.#rangeReader) throw createDisposedError()
    return this.#rangeReader
  }

  get externalBytes(): number {
    let totalBytes = this.rangeReader.memoryBytes
    for (const resource of this.#resources) totalBytes += resource.externalBytes
    return totalBytes
  }

  get gpuBufferBytes(): number {
    let totalBytes = 0
    for (const resource of this.#resources) totalBytes += resource.gpuBufferBytes
    return totalBytes
  }

  addResource(resource: AssetResource): void {
    this.#resources.push(resource)
  }

  addListener(listener: AssetListener): void {
    this.#listeners.add(listener)
  }

  /** Removing the last listener disposes the asset. */
  removeListener(listener: AssetListener): void {
    if (this.#listeners.delete(listener) && this.#listeners.size === 0) this.#dispose()
  }

  /** Passes the mesh's settings that apply to the entire asset to the core. */
  applySettings({ budget, protectMs }: Settings): void {
    if (budget === this.#appliedBudget && protectMs === this.#appliedProtectMs) return
    this.#appliedBudget = budget
    this.#appliedProtectMs = protectMs
    this.core.configureAsset(this.handle, budget, protectMs)
  }

  /** Without `viewHandle`, the counts that describe a cut are zero. */
  getStats(viewHandle?: ViewHandle): CoreStats {
    const stats = this.core.getStats(this.handle, viewHandle)
    const queuedCount = this.context.requestDispatcher.countQueuedRequests(this)
    stats.network.queued += queuedCount
    stats.network.inFlight -= queuedCount
    stats.network = this.files.counters.getTotals(stats.network)
    return stats
  }

  notifyChange(): void {
    for (const listener of this.#listeners) listener.onChange()
  }

  /** Notifies the listeners. Only the first error is logged, so that a bad network does not flood the console. */
  reportError(error: StreamError): void {
    if (!this.#lastError) {
      const consequence = "Rendering continues with the resident pages, and transient failures are retried."
      console.warn(`Theia: request failed (${error.kind}): ${error.message} ${consequence}`)
    }
    this.#lastError = error
    for (const listener of this.#listeners) listener.onError(error)
  }

  /** Returns the error with which to reject a wait for a page that has reached its retry limit. */
  getFailureReason(): StreamError {
    return this.#lastError ?? createCorruptFileError(this.files.getUrl(""))
  }

  scheduleDecoding(): void {
    this.decoder.addJobSource(this)
  }

  takeDecodeJobs(): Uint8Array | undefined {
    return this.#core?.takeDecodeJobs(this.handle, DECODE_BATCH_BYTES)
  }

  acceptDecodeResults(results: Uint8Array): void {
    this.#core?.acceptDecodedPages(results)
  }

  decodeOnMainThread(jobs: Uint8Array): void {
    if (this.#core) this.acceptDecodeResults(this.#core.decodeJobs(jobs))
  }

  #createLocalBox({ min, max }: Bounds): Box3 {
    return new Box3(new Vector3(...min).sub(this.origin), new Vector3(...max).sub(this.origin))
  }

  /** Restricts the asset, and its bounding box, to the manifest's `roots`. */
  #addClipBoxes(clipBounds: Bounds[]): void {
    const union = new Box3()
    for (const bounds of clipBounds) {
      const box = this.#createLocalBox(bounds)
      union.union(box)
      this.core.addClipBox(this.handle, box.getCenter(new Vector3()), box.getSize(new Vector3()).divideScalar(2))
    }
    this.box.intersect(union)
  }

  /** The batches are discarded. The first pass uploads all resident pages, and so draws the entire coarsest level. */
  #makeRootPagesResident(): void {
    let hasMorePages = true
    while (hasMorePages) hasMorePages = !!this.core.stageUpload(this.handle, ROOT_UPLOAD_BATCH_BYTES)
  }

  #dispose(): void {
    const { context } = this
    this.#disposalController.abort()
    context.requestDispatcher.abortRequests(this)
    context.assets.delete(this.info.id)
    this.core.destroyAsset(this.handle)
    this.#core = undefined
    this.#rangeReader = undefined
    for (const resource of this.#resources) resource.dispose()
    context.release()
    // The other assets may now use the memory.
    context.scheduleUpdate()
  }
}
