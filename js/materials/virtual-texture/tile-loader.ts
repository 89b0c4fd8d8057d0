// Fetches tiles through the asset's range reader and pool, verifies them and decodes them.
import type { TileSet } from "../../format/manifest.ts"
import { computeTileChecksum, STORED_TILE_SIZE } from "../../format/tile-layout.ts"
import { getFailureOutcome } from "../../net/range-reader.ts"
import { type QueuedRequest, RequestQueue } from "../../net/request-queue.ts"
import { RetryPolicy } from "../../net/retry-policy.ts"
import { createCorruptFileError, isPermanentError, type StreamError } from "../../net/stream-error.ts"
import type { Asset } from "../../streaming/asset.ts"
import { getFileRetryTimeMs } from "../file-retry.ts"
import { decodeImage } from "../image-decoder.ts"
import { TileIndex } from "./tile-index.ts"

/** This leaves some of the six connections of HTTP/1.1 to geometry. */
const MAX_REQUEST_COUNT = 4
const MAX_BATCH_BYTES = 256 * 1024
const MAX_BATCH_TILE_COUNT = 16
/** The limit on tiles between request and upload. A decoded tile occupies a quarter of a megabyte until then. */
const MAX_LOADING_TILE_COUNT = 64
/** A tile is abandoned after this many corrupt responses. */
const MAX_CORRUPT_COUNT = 6

/** After a request fails, no tile is requested until this policy's delay has passed. */
const TILE_RETRY_POLICY = new RetryPolicy({ maxCorruptDelayMs: 400 })

export class TileLoader {
  /** The tiles that are ready for upload. The caller removes each one and closes its bitmap. */
  readonly decodedTiles = new Map<number, ImageBitmap>()
  readonly #asset: Asset
  readonly #tileSet: TileSet
  readonly #onProgress: () => void
  readonly #queue: RequestQueue<number>
  readonly #disposal = new AbortController()
  readonly #decodingTiles = new Set<number>()
  /** The number of corrupt responses for each tile. */
  readonly #corruptCounts: Uint8Array
  #index: TileIndex | undefined
  #hasIndexFailed = false
  #consecutiveFailureCount = 0
  /** The time before which no request may start. It is infinite while the index is being fetched. */
  #resumeTimeMs = 0

  /** Starts to fetch the index. `onProgress` is called whenever `requestTiles` may be able to start another request. */
  constructor(asset: Asset, tileSet: TileSet, tileCount: number, onProgress: () => void) {
    this.#asset = asset
    this.#tileSet = tileSet
    this.#onProgress = onProgress
    this.#corruptCounts = new Uint8Array(tileCount)
    this.#queue = new RequestQueue({
      concurrency: MAX_REQUEST_COUNT,
      coalescing: {
        getRange: (tileIndex) => this.#loadedIndex.getRange(tileIndex),
        maxGapBytes: 0,
        maxBatchBytes: MAX_BATCH_BYTES,
        maxBatchItemCount: MAX_BATCH_TILE_COUNT,
      },
      pool: asset.pool,
      counters: asset.files.counters,
      execute: (request) => this.#execute(request),
      onRequestEnd: () => queueMicrotask(this.#notifyProgress),
    })
    void this.#fetchIndex()
  }

  /** Whether the build stores a tile. It is true for all until the index has loaded. */
  hasTile(tileIndex: number): boolean {
    return !this.#index || this.#index.getLength(tileIndex) > 0
  }

  /** Whether a tile has failed permanently. */
  readonly isAbandoned = (tileIndex: number): boolean =>
    this.#hasIndexFailed || this.#corruptCounts[tileIndex] >= MAX_CORRUPT_COUNT

  /** Starts requests for `missingTiles`, which must exist, not be abandoned, and be in order of descending priority. */
  requestTiles(missingTiles: number[]): void {
    const isPaused = performance.now() < this.#resumeTimeMs
    if (!this.#index) {
      if (missingTiles.length > 0 && !isPaused) void this.#fetchIndex()
      return
    }
    const { decodedTiles } = this
    const absentTiles = missingTiles.filter((tile) => !this.#decodingTiles.has(tile) && !decodedTiles.has(tile))
    const maxPendingCount = MAX_LOADING_TILE_COUNT - this.#decodingTiles.size - decodedTiles.size
    this.#queue.dispatch(absentTiles, isPaused ? 0 : maxPendingCount)
  }

  /** Cancels each request whose remaining tiles all fail `isRequired`. */
  cancelObsolete(isRequired: (tileIndex: number) => boolean): void {
    this.#queue.cancelObsolete(isRequired)
  }

  dispose(): void {
    this.#disposal.abort()
    this.#queue.cancelAll()
    for (const bitmap of this.decodedTiles.values()) bitmap.close()
    this.decodedTiles.clear()
  }

  /** The index, for code that runs only after it has loaded. */
  get #loadedIndex(): TileIndex {
    return this.#index as TileIndex
  }

  readonly #notifyProgress = (): void => {
    if (!this.#disposal.signal.aborted) this.#onProgress()
  }

  async #fetchIndex(): Promise<void> {
    const { signal } = this.#disposal
    this.#resumeTimeMs = Number.POSITIVE_INFINITY
    try {
      this.#index = await TileIndex.fetch(this.#asset.files, this.#tileSet, this.#corruptCounts.length, signal)
    } catch (cause) {
      if (signal.aborted) return
      const error = cause as StreamError
      const retryTimeMs = getFileRetryTimeMs(error)
      if (retryTimeMs === undefined) this.#hasIndexFailed = true
      else this.#resumeTimeMs = retryTimeMs
      this.#asset.reportError(error)
      return
    }
    this.#resumeTimeMs = 0
    this.#notifyProgress()
  }

  async #execute(request: QueuedRequest<number>): Promise<void> {
    const { files, rangeReader } = this.#asset
    const { range, pendingItems } = request
    const url = files.getUrl(range.file)
    try {
      await request.readItems(rangeReader, (tileIndex, bytes) => {
        if (computeTileChecksum(bytes) !== this.#loadedIndex.getChecksum(tileIndex))
          throw createCorruptFileError(url, `corrupt tile ${tileIndex}: checksum mismatch`)
        pendingItems.delete(tileIndex)
        void this.#decodeTile(tileIndex, bytes, url)
      })
      const [truncatedTile] = pendingItems
      if (truncatedTile !== undefined) throw createCorruptFileError(url, `corrupt tile ${truncatedTile}: truncated`)
      rangeReader.reportOutcome(range, "complete")
      this.#consecutiveFailureCount = 0
    } catch (cause) {
      if (request.signal.aborted) return
      const error = cause as StreamError
      rangeReader.reportOutcome(range, getFailureOutcome(error))
      this.#recordFailure([...pendingItems], error)
    }
  }

  /** `pendingTiles` are those that had not arrived, in file order. Only the first can be known to be corrupt. */
  #recordFailure(pendingTiles: number[], error: StreamError): void {
    if (isPermanentError(error)) for (const tileIndex of pendingTiles) this.#abandon(tileIndex)
    else if (error.kind === "damaged" && pendingTiles.length > 0) this.#corruptCounts[pendingTiles[0]]++
    this.#consecutiveFailureCount++
    this.#resumeTimeMs = performance.now() + TILE_RETRY_POLICY.getDelayMs(error, this.#consecutiveFailureCount)
    this.#asset.reportError(error)
  }

  #abandon(tileIndex: number): void {
    this.#corruptCounts[tileIndex] = MAX_CORRUPT_COUNT
  }

  async #decodeTile(tileIndex: number, bytes: Uint8Array<ArrayBuffer>, url: string): Promise<void> {
    const { signal } = this.#disposal
    this.#decodingTiles.add(tileIndex)
    try {
      const bitmap = await decodeImage(new Blob([bytes]), [STORED_TILE_SIZE, STORED_TILE_SIZE])
      if (signal.aborted) bitmap.close()
      else this.decodedTiles.set(tileIndex, bitmap)
    } catch (cause) {
      // The checksum matched, so another request would return the same bytes.
      this.#abandon(tileIndex)
      if (!signal.aborted) this.#asset.reportError(createCorruptFileError(url, `corrupt tile ${tileIndex}: ${cause}`))
    }
    this.#decodingTiles.delete(tileIndex)
    this.#notifyProgress()
  }
}
