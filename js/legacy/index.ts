// Streams builds in formats 2, 3 and 4, by presenting them to the core as format 5. This module is loaded on demand.
import { HEAD_RANGE, type TranscodedRange, Transcoder } from "../bindings/legacy.ts"
import {
  getLegacyBuildBytes,
  getLegacyFormat,
  type LegacyManifest,
  validateLegacyManifest,
} from "../format/legacy-manifest.ts"
import { type Bounds, CURRENT_FORMAT, type Manifest, type UncheckedLegacyManifest } from "../format/manifest.ts"
import { ManifestError } from "../format/validation.ts"
import type { BuildFiles } from "../net/build-files.ts"
import {
  type ByteRange,
  type FileServer,
  HttpRangeReader,
  type RangeReader,
  type ReadOptions,
} from "../net/range-reader.ts"
import { RetryPolicy } from "../net/retry-policy.ts"
import { StreamError } from "../net/stream-error.ts"
import type { ClusteredMeshOptions } from "../streaming/options.ts"
import { InvalidPageError, PageFetcher } from "./page-fetcher.ts"

/** In a transcoded build, the hash in a file's name is the file's index. */
const FILE_NAME_PREFIX = "theia-"
const HEAD_FILE_NAME = `${FILE_NAME_PREFIX}${"0".repeat(16)}.bin`
/** Transcoded ranges are delivered together at this interval, because the core selects again after each delivery. */
const DELIVERY_INTERVAL_MS = 8
/** The limit on the level files that are cached for a server that ignores Range. */
const MAX_FILE_CACHE_BYTES = 32 * 1024 * 1024
/** The core requests every range at once, without gaps. `PageFetcher` queues and coalesces the real requests. */
const CORE_SCHEDULER_OPTIONS = { coalesceGap: 0, maxBatchBytes: 16384, concurrency: Number.POSITIVE_INFINITY }

/** Returns the box of the bounding sphere, clamped to the position grid if the format has one. */
function getBounds({ format, bounds, quantisation }: LegacyManifest): Bounds {
  const grid = format >= 3 ? quantisation : undefined
  const radius = bounds[3]
  const box: Bounds = { min: [0, 0, 0], max: [0, 0, 0] }
  for (const axis of [0, 1, 2] as const) {
    const gridMin = grid ? grid.origin[axis] : Number.NEGATIVE_INFINITY
    const gridMax = grid ? gridMin + grid.step * 2 ** grid.positionBits : Number.POSITIVE_INFINITY
    box.min[axis] = Math.min(Math.max(bounds[axis] - radius, gridMin), gridMax)
    box.max[axis] = Math.min(Math.max(bounds[axis] + radius, gridMin), gridMax)
  }
  return box
}

/** Level files keep their names when a mesh is rebuilt, so their URLs include the build's id to bypass stale caches. */
function createLevelServer(files: BuildFiles, { build }: LegacyManifest): FileServer {
  // An existing query string may be a signature, which another parameter would invalidate.
  const query = build && !files.manifestUrl.includes("?") ? `?v=${encodeURIComponent(build)}` : ""
  return {
    client: files.client,
    supportsRanges: true,
    getUrl: (file) => files.getUrl(file) + query,
  }
}

/** A legacy build as the core sees it: the manifest, the head file and the byte ranges of a format 5 build. */
export class LegacyBuild implements RangeReader {
  readonly manifest: Manifest
  readonly #manifestUrl: string
  readonly #transcoder: Transcoder
  readonly #levelReader: RangeReader
  readonly #fetcher: PageFetcher
  #nextDelivery: Promise<void> | undefined

  constructor(manifest: LegacyManifest, transcoder: Transcoder, files: BuildFiles) {
    this.manifest = {
      format: CURRENT_FORMAT,
      head: HEAD_FILE_NAME,
      triangles: manifest.triangles,
      bytes: getLegacyBuildBytes(manifest),
      origin: [0, 0, 0],
      bounds: getBounds(manifest),
    }
    this.#manifestUrl = files.manifestUrl
    this.#transcoder = transcoder
    const server = createLevelServer(files, manifest)
    this.#levelReader = new HttpRangeReader(server, {
      // The download of an entire level file is never aborted. Range requests are aborted through `read`.
      disposalSignal: new AbortController().signal,
      getMaxCacheBytes: () => MAX_FILE_CACHE_BYTES,
    })
    files.counters.replacesCoreCounts = true
    this.#fetcher = new PageFetcher({
      transcoder,
      levels: manifest.levels,
      reader: this.#levelReader,
      counters: files.counters,
      getUrl: server.getUrl,
    })
  }

  get memoryBytes(): number {
    return this.#transcoder.memoryBytes + this.#levelReader.memoryBytes
  }

  /** Applies `scheduler.concurrency` to the real requests, and returns the options for the core. */
  adaptOptions(options: ClusteredMeshOptions): ClusteredMeshOptions {
    const concurrency = options.scheduler?.concurrency
    if (concurrency !== undefined) this.#fetcher.setConcurrency(concurrency)
    return { ...options, scheduler: { ...options.scheduler, ...CORE_SCHEDULER_OPTIONS } }
  }

  /** Transcodes the root pages to a head file. It has the signature of `BuildFiles.fetchHead`. */
  async fetchHead<Result>(
    _file: string,
    signal: AbortSignal,
    parse: (bytes: Uint8Array) => Promise<Result | undefined>,
  ): Promise<Result> {
    const head = await new RetryPolicy().run(
      () => this.#transcode(HEAD_RANGE, signal),
      signal,
      (error) => !(error instanceof InvalidPageError),
    )
    const result = await parse(head)
    if (result !== undefined) return result
    throw new StreamError("format", this.#manifestUrl, 'the root pages are too large to load. Run "theia repack".')
  }

  async read({ file, offset, length }: ByteRange, { signal, onChunk }: ReadOptions): Promise<void> {
    const fileIndex = Number.parseInt(file.slice(FILE_NAME_PREFIX.length), 16)
    const bytes = await this.#transcode({ fileIndex, offset, length }, signal)
    await this.#waitForDelivery()
    onChunk(bytes)
  }

  /** Transcoded ranges are no evidence about the server. `PageFetcher` reports the outcomes of the real requests. */
  reportOutcome(): void {}

  async #transcode(range: TranscodedRange, signal: AbortSignal): Promise<Uint8Array> {
    while (true) {
      const missingPages = this.#transcoder.getMissingPages(range)
      if (missingPages.length === 0) return this.#transcoder.readRange(range)
      await this.#fetcher.fetchPages(missingPages, signal)
    }
  }

  #waitForDelivery(): Promise<void> {
    this.#nextDelivery ??= new Promise((resolve) => {
      setTimeout(() => {
        this.#nextDelivery = undefined
        resolve()
      }, DELIVERY_INTERVAL_MS)
    })
    return this.#nextDelivery
  }
}

/** Rejects with a `StreamError` of kind "format" if the manifest is invalid. */
export async function openLegacyBuild(unchecked: UncheckedLegacyManifest, files: BuildFiles): Promise<LegacyBuild> {
  const url = files.manifestUrl
  let manifest: LegacyManifest
  try {
    manifest = validateLegacyManifest(unchecked, url)
  } catch (error) {
    throw error instanceof ManifestError ? new StreamError("format", url, error.problem) : error
  }
  const transcoder = await Transcoder.create(getLegacyFormat(manifest), manifest.roots)
  if (!transcoder)
    throw new StreamError("format", url, 'invalid grids or "roots" in the manifest. Run "theia build" again.')
  return new LegacyBuild(manifest, transcoder, files)
}
