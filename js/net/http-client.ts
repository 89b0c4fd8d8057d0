import type { NetworkCounters } from "./network-counters.ts"
import { StreamError } from "./stream-error.ts"

/** A function with the signature of the global `fetch`. */
export type Fetch = (url: string, init?: RequestInit) => Promise<Response>

/** @internal Receives each chunk of a response body. Throwing ends the request. */
export type ChunkHandler = (chunk: Uint8Array) => void

/** @internal Inspects a successful response. Returns the handler for its body, or undefined to cancel the body. */
export type ResponseHandler = (response: Response) => ChunkHandler | undefined

/** @internal */
export interface HttpRequest {
  init: RequestInit
  signal: AbortSignal
  onResponse: ResponseHandler
  /** The counters in which to record the request, if any. */
  counters?: NetworkCounters | undefined
}

const MIN_TIMEOUT_SECONDS = 4
const MAX_TIMEOUT_SECONDS = 60
const MAX_RETRY_AFTER_MS = 60_000
/** After a timeout, the next timeout is this many times as long. */
const TIMEOUT_GROWTH_FACTOR = 2
/** After a response, the timeout is this many times its latency. */
const TIMEOUT_LATENCY_FACTOR = 3

const REQUEST_TIMEOUT = 408
const RANGE_NOT_SATISFIABLE = 416
const TOO_MANY_REQUESTS = 429
const FIRST_SERVER_ERROR = 500

/** Parses `Retry-After`, which holds either seconds or a date. Returns 0 if it is absent, invalid or past. */
function getRetryAfterMs(headers: Headers): number {
  const value = headers.get("retry-after") ?? ""
  const delayMs = Number(value) * 1000 || Date.parse(value) - Date.now() || 0
  return Math.min(Math.max(delayMs, 0), MAX_RETRY_AFTER_MS)
}

function createStatusError(url: string, { status, headers }: Response): StreamError {
  if (status === RANGE_NOT_SATISFIABLE)
    return new StreamError("damaged", url, `HTTP ${status}: the file is shorter than the build specifies.`, { status })
  if (status >= FIRST_SERVER_ERROR || status === REQUEST_TIMEOUT || status === TOO_MANY_REQUESTS)
    return new StreamError("server", url, `HTTP ${status}.`, { status, retryAfterMs: getRetryAfterMs(headers) })
  return new StreamError("refused", url, `HTTP ${status}. Check that the server has every file of the build.`, {
    status,
  })
}

/** The state of one request in flight. */
interface Transfer {
  url: string
  controller: AbortController
  /** The time since the request started or last received a chunk. */
  idleSeconds: number
}

/** @internal Sends single requests to one server, without retries, and aborts those that stall. */
export class HttpClient {
  readonly #fetch: Fetch
  /** Increases whenever any request receives its headers or a chunk. */
  #receivedChunkCount = 0
  #timeoutSeconds = MIN_TIMEOUT_SECONDS

  constructor(fetch: Fetch) {
    // The global `fetch` throws if it is called as a method of any object except the window.
    this.#fetch = (url, init) => fetch(url, init)
  }

  /** Resolves when the body has been read or canceled. Rejects with a `StreamError`, or with the signal's reason. */
  async get(url: string, request: HttpRequest): Promise<void> {
    const { signal, counters } = request
    signal.throwIfAborted()
    const controller = new AbortController()
    const transfer = { url, controller, idleSeconds: 0 }
    const forwardAbort = (): void => controller.abort(signal.reason)
    signal.addEventListener("abort", forwardAbort)
    const stallTimer = this.#startStallTimer(transfer)
    if (counters) {
      counters.requests++
      counters.inFlight++
    }
    try {
      // A custom `fetch` may ignore the signal, so an abort rejects without waiting for it.
      await new Promise((resolve, reject) => {
        controller.signal.onabort = () => reject(controller.signal.reason)
        this.#readResponse(transfer, request).then(resolve, reject)
      })
      if (counters) counters.completed++
    } catch (cause) {
      controller.abort()
      if (counters) counters[signal.aborted ? "aborted" : "failures"]++
      signal.throwIfAborted()
      if (cause instanceof StreamError) throw cause
      throw new StreamError("network", url, `network error: ${cause}`, { cause })
    } finally {
      if (counters) counters.inFlight--
      clearInterval(stallTimer)
      signal.removeEventListener("abort", forwardAbort)
    }
  }

  /** Whether the server responds to an opaque request for `url`. If a normal request failed, CORS is the cause. */
  async isBlockedByCors(url: string): Promise<boolean> {
    const controller = new AbortController()
    const timer = setTimeout(() => controller.abort(), MIN_TIMEOUT_SECONDS * 1000)
    const response = await this.#fetch(url, { mode: "no-cors", signal: controller.signal }).catch(() => undefined)
    clearTimeout(timer)
    return response?.type === "opaque"
  }

  /** Counts timer ticks instead of reading a clock, so that a blocked or suspended page does not cause a timeout. */
  #startStallTimer(transfer: Transfer): ReturnType<typeof setInterval> {
    let previousChunkCount = this.#receivedChunkCount
    return setInterval(() => {
      // While other requests receive data, this one may only be waiting for a connection.
      const isServerActive = previousChunkCount !== this.#receivedChunkCount
      previousChunkCount = this.#receivedChunkCount
      transfer.idleSeconds++
      const { url, controller, idleSeconds } = transfer
      if (idleSeconds < (isServerActive ? MAX_TIMEOUT_SECONDS : this.#timeoutSeconds)) return
      this.#setTimeoutSeconds(TIMEOUT_GROWTH_FACTOR * idleSeconds)
      controller.abort(new StreamError("timeout", url, `timeout: received no data for ${idleSeconds} seconds.`))
    }, 1000)
  }

  #setTimeoutSeconds(seconds: number): void {
    this.#timeoutSeconds = Math.min(Math.max(seconds, MIN_TIMEOUT_SECONDS), MAX_TIMEOUT_SECONDS)
  }

  async #readResponse(transfer: Transfer, { init, onResponse, counters }: HttpRequest): Promise<void> {
    const { signal } = transfer.controller
    const response = await this.#fetch(transfer.url, { ...init, signal })
    if (!response.ok) throw createStatusError(transfer.url, response)
    this.#setTimeoutSeconds(TIMEOUT_LATENCY_FACTOR * transfer.idleSeconds)
    const onChunk = onResponse(response)
    const reader = response.body?.getReader()
    if (!reader) return
    if (!onChunk) return reader.cancel()
    while (true) {
      transfer.idleSeconds = 0
      this.#receivedChunkCount++
      const { value: chunk } = await reader.read()
      if (!chunk || signal.aborted) return
      if (counters) counters.bytes += chunk.length
      onChunk(chunk)
    }
  }
}
