import { MAX_FILE_BYTES } from "../format/limits.ts"
import { ByteAccumulator } from "./byte-accumulator.ts"
import type { ChunkHandler, HttpClient, ResponseHandler } from "./http-client.ts"
import type { NetworkCounters } from "./network-counters.ts"
import { StreamError, stripQuery } from "./stream-error.ts"

export const PARTIAL_CONTENT = 206

/** After this many corrupt responses without a valid one, the reader requests entire files instead of ranges. */
const MAX_CORRUPT_RESPONSE_COUNT = 3

export interface ByteRange {
  file: string
  offset: number
  length: number
  /** The limit on the size of the entire file, if it is not `MAX_FILE_BYTES`. */
  maxFileBytes?: number
}

/** How a read ended, as determined by the caller, which verifies the bytes. */
export type RangeOutcome =
  /** All bytes arrived and are valid. */
  | "complete"
  /** The bytes are truncated or invalid. */
  | "corrupt"
  /** The request failed with a `StreamError` of kind "network". */
  | "network-error"
  /** The read ended in a way that is no evidence about the server's range support. */
  | "inconclusive"

/** Returns the outcome of a read that failed with `error`. */
export function getFailureOutcome({ kind }: StreamError): RangeOutcome {
  if (kind === "damaged") return "corrupt"
  return kind === "network" ? "network-error" : "inconclusive"
}

export interface ReadOptions {
  signal: AbortSignal
  onChunk: ChunkHandler
  /** The counters in which to record the HTTP request, if the read sends one. */
  counters?: NetworkCounters | undefined
}

/** A source of byte ranges of a build's files. */
export interface RangeReader {
  /** The memory that the reader holds, which counts against the memory budget. */
  readonly memoryBytes: number
  /** Passes the bytes of `range` to `onChunk` as they arrive. Rejects with a `StreamError`, or the signal's reason. */
  read(range: ByteRange, options: ReadOptions): Promise<void>
  /** Records the `outcome` of a read. `range` must be the object that was passed to `read`. */
  reportOutcome(range: ByteRange, outcome: RangeOutcome): void
}

/** The server that an `HttpRangeReader` reads from. */
export interface FileServer {
  readonly client: HttpClient
  /** Whether the latest response to a range request had status 206. */
  supportsRanges: boolean
  getUrl(file: string): string
}

export interface HttpRangeReaderOptions {
  /** Aborts the requests that several reads share. */
  disposalSignal: AbortSignal
  /** Returns the current limit on the total size of cached files. The latest file is cached even if it is larger. */
  getMaxCacheBytes(): number
}

/** Chromium serializes requests for one URL unless they bypass its cache. */
function createRangeInit(offset: number, length: number): RequestInit {
  return { cache: "no-store", headers: { Range: `bytes=${offset}-${offset + length - 1}` } }
}

/** Reads ranges over HTTP. If the server ignores `Range` or corrupts ranges, it fetches and caches entire files. */
export class HttpRangeReader implements RangeReader {
  readonly #server: FileServer
  readonly #options: HttpRangeReaderOptions
  /** Entire files by name, least recently used first. */
  readonly #cachedFiles = new Map<string, Uint8Array>()
  #cachedBytes = 0
  /** Requests that may return an entire file, which other reads wait for. Each resolves to its error, if it has one. */
  readonly #fileDownloads = new Map<string, Promise<StreamError | undefined>>()
  /** The ranges that the server responded to with status 206. */
  readonly #partialContentRanges = new WeakSet<ByteRange>()
  /** The number of consecutive corrupt responses for each file. */
  readonly #corruptCountsByFile = new Map<string, number>()
  /** The number of corrupt responses for all files. It is ignored once a valid range has arrived. */
  #corruptCount = 0
  #hasReceivedValidRange = false
  #isDiagnosing = false
  #hasWarned = false

  constructor(server: FileServer, options: HttpRangeReaderOptions) {
    this.#server = server
    this.#options = options
  }

  get memoryBytes(): number {
    return this.#cachedBytes
  }

  async read(range: ByteRange, options: ReadOptions): Promise<void> {
    const { file, offset, length } = range
    this.#partialContentRanges.delete(range)
    while (!this.#partialContentRanges.has(range)) {
      const fileBytes = this.#cachedFiles.get(file)
      if (fileBytes) {
        // Reinsertion marks the file as the most recently used.
        this.#cachedFiles.delete(file)
        this.#cachedFiles.set(file, fileBytes)
        options.onChunk(fileBytes.subarray(offset, offset + length))
        return
      }
      const error = await (this.#fileDownloads.get(file) ?? this.#sendRequest(range, options))
      if (error) throw error
      options.signal.throwIfAborted()
    }
  }

  /** After `MAX_CORRUPT_RESPONSE_COUNT` corrupt responses, the reader requests entire files instead. */
  reportOutcome(range: ByteRange, outcome: RangeOutcome): void {
    const { file } = range
    if (outcome === "complete" && this.#partialContentRanges.has(range)) {
      this.#hasReceivedValidRange = true
      this.#corruptCountsByFile.delete(file)
    } else if (outcome === "corrupt") {
      this.#recordCorruptResponse(file)
      this.#evictFile(file)
    } else if (outcome === "network-error") {
      void this.#diagnoseNetworkError(range)
    }
  }

  /** Sends one request. A 206 response goes to `onChunk`, and any other is cached as an entire file. */
  async #sendRequest(range: ByteRange, { signal, onChunk, counters }: ReadOptions): Promise<void> {
    const { file } = range
    const url = this.#server.getUrl(file)
    const corruptsRanges = this.#corruptsRanges(file)
    const expectsEntireFile = corruptsRanges || !this.#server.supportsRanges
    let body: ByteAccumulator | undefined
    let finishDownload = expectsEntireFile ? this.#registerDownload(file) : undefined

    const onResponse: ResponseHandler = ({ status }) => {
      this.#server.supportsRanges = status === PARTIAL_CONTENT
      if (status === PARTIAL_CONTENT) {
        this.#partialContentRanges.add(range)
        return onChunk
      }
      this.#warnOnce(url, corruptsRanges ? "sends wrong or short ranges, possibly compressed" : "ignores Range")
      if (!finishDownload) {
        if (this.#fileDownloads.has(file) || this.#cachedFiles.has(file)) return undefined
        finishDownload = this.#registerDownload(file)
      }
      body = new ByteAccumulator(url, range.maxFileBytes)
      return body.append
    }

    try {
      await this.#server.client.get(url, {
        init: this.#getRequestInit(range),
        // Other reads wait for an entire file, so only disposal aborts its request.
        signal: expectsEntireFile ? this.#options.disposalSignal : signal,
        onResponse,
        counters,
      })
      if (body) this.#cacheFile(file, body.getBytes())
      finishDownload?.(undefined)
    } catch (error) {
      // After an abort, the waiting reads send their own requests.
      finishDownload?.(error instanceof StreamError ? error : undefined)
      throw error
    }
  }

  #getRequestInit({ file, offset, length }: ByteRange): RequestInit {
    if (!this.#corruptsRanges(file)) return createRangeInit(offset, length)
    // A further corrupt response was an entire file, so the browser's cached copy of it may be corrupt too.
    return { cache: this.#getCorruptCount(file) > MAX_CORRUPT_RESPONSE_COUNT ? "reload" : "default" }
  }

  #corruptsRanges(file: string): boolean {
    const serverCorruptCount = this.#hasReceivedValidRange ? 0 : this.#corruptCount
    return Math.max(serverCorruptCount, this.#getCorruptCount(file)) >= MAX_CORRUPT_RESPONSE_COUNT
  }

  #getCorruptCount(file: string): number {
    return this.#corruptCountsByFile.get(file) ?? 0
  }

  #recordCorruptResponse(file: string): void {
    this.#corruptCount++
    this.#corruptCountsByFile.set(file, this.#getCorruptCount(file) + 1)
  }

  /** Makes other reads of `file` wait until the returned function is called. */
  #registerDownload(file: string): (error: StreamError | undefined) => void {
    let resolveDownload: (error: StreamError | undefined) => void
    const download = new Promise<StreamError | undefined>((resolve) => {
      resolveDownload = resolve
    })
    this.#fileDownloads.set(file, download)
    return (error) => {
      this.#fileDownloads.delete(file)
      resolveDownload(error)
    }
  }

  #cacheFile(file: string, bytes: Uint8Array): void {
    for (const oldestFile of this.#cachedFiles.keys()) {
      if (this.#cachedBytes + bytes.length <= this.#options.getMaxCacheBytes()) break
      this.#evictFile(oldestFile)
    }
    this.#cachedFiles.set(file, bytes)
    this.#cachedBytes += bytes.length
  }

  #evictFile(file: string): void {
    this.#cachedBytes -= this.#cachedFiles.get(file)?.length ?? 0
    this.#cachedFiles.delete(file)
  }

  /**
   * A browser reports a range of a compressed file as a network error, like a broken connection or a 5xx without CORS
   * headers. Only the first depends on the range, so it counts as a corrupt response only if the range fails both
   * before and after a successful request for the entire file.
   */
  async #diagnoseNetworkError({ file, offset, length, maxFileBytes = MAX_FILE_BYTES }: ByteRange): Promise<void> {
    if (this.#isDiagnosing || this.#corruptsRanges(file)) return
    this.#isDiagnosing = true
    const rangeInit = createRangeInit(offset, length)
    // A covering range takes the same path through a CDN as other ranges. If no range works, the header is the suspect.
    const fileInit: RequestInit = this.#server.supportsRanges ? createRangeInit(0, maxFileBytes) : { cache: "no-store" }
    const discardRange: ResponseHandler = ({ status }) => (status === PARTIAL_CONTENT ? () => {} : undefined)
    const rangeFails = async () => (await this.#probe(file, rangeInit, discardRange))?.kind === "network"
    const fileSucceeds = async () => !(await this.#probe(file, fileInit, () => undefined))
    if ((await rangeFails()) && (await fileSucceeds()) && (await rangeFails())) this.#recordCorruptResponse(file)
    this.#isDiagnosing = false
  }

  /** Sends one request, and resolves to its error if it fails. */
  #probe(file: string, init: RequestInit, onResponse: ResponseHandler): Promise<Partial<StreamError> | undefined> {
    const signal = this.#options.disposalSignal
    return this.#server.client.get(this.#server.getUrl(file), { init, signal, onResponse }).then(
      () => undefined,
      (error) => error,
    )
  }

  #warnOnce(url: string, problem: string): void {
    if (this.#hasWarned) return
    this.#hasWarned = true
    console.warn(`Theia: the server of ${stripQuery(url)} ${problem}. Fetching entire files instead, which is slower.`)
  }
}
