import type { Core, CoreRequest } from "../bindings/core.ts"
import {
  OUTCOME_CANCELED,
  OUTCOME_CLIENT_ERROR,
  OUTCOME_COMPLETE,
  OUTCOME_CORRUPT,
  OUTCOME_INTERRUPTED,
} from "../bindings/layout.ts"
import type { Manifest } from "../format/manifest.ts"
import type { BuildFiles } from "../net/build-files.ts"
import type { PoolClient, Ticket } from "../net/fetch-pool.ts"
import type { ByteRange, RangeOutcome, RangeReader } from "../net/range-reader.ts"
import { createCorruptFileError, isPermanentError, type StreamError } from "../net/stream-error.ts"

/** The part of an `Asset` that its requests use. */
export interface RequestOwner {
  readonly manifest: Manifest
  readonly files: BuildFiles
  readonly rangeReader: RangeReader
  readonly pool: PoolClient | undefined
  /** Whether `pool` receives error reduction per byte as the priority, instead of a value from 0 to 1. */
  readonly usesPriorityPerByte: boolean
  /** Starts decoding the pages whose bytes are complete. */
  scheduleDecoding(): void
  reportError(error: StreamError): void
}

/** The part of a `StreamContext` that its dispatcher uses. */
interface DispatcherContext {
  readonly core: Core
  readonly assets: ReadonlyMap<number, RequestOwner>
  syncClock(): number
  scheduleUpdate(): void
}

interface PendingRequest {
  /** The request's id in the core. */
  id: number
  asset: RequestOwner
  range: ByteRange
  abortController: AbortController
  ticket?: Ticket | undefined
  /** False while the request waits in a pool. */
  hasStarted: boolean
}

function getErrorOutcome(error: StreamError): number {
  if (isPermanentError(error)) return OUTCOME_CLIENT_ERROR
  return error.kind === "damaged" ? OUTCOME_CORRUPT : OUTCOME_INTERRUPTED
}

function getRangeOutcome(outcome: number, error: StreamError | undefined): RangeOutcome {
  if (outcome === OUTCOME_COMPLETE) return "complete"
  if (outcome === OUTCOME_CORRUPT) return "corrupt"
  return error?.kind === "network" ? "network-error" : "inconclusive"
}

/** Executes the requests that the core schedules, either immediately or through the asset's fetch pool. */
export class RequestDispatcher {
  readonly #context: DispatcherContext
  readonly #requests = new Map<number, PendingRequest>()

  constructor(context: DispatcherContext) {
    this.#context = context
  }

  /** Aborts the requests that the core has dropped, and starts or queues its new ones. */
  dispatchRequests(): void {
    const { core } = this.#context
    for (let id = core.abortNextRequest(); id; id = core.abortNextRequest()) this.#abortRequest(id)
    let pooledAssets: Set<RequestOwner> | undefined
    for (let next = core.startNextRequest(); next; next = core.startNextRequest()) {
      const request = this.#addRequest(next)
      if (request.asset.pool) {
        pooledAssets ??= new Set()
        pooledAssets.add(request.asset)
      } else {
        void this.#runRequest(request)
      }
    }
    if (pooledAssets) for (const asset of pooledAssets) this.updatePoolPriorities(asset)
  }

  /** Submits the asset's new requests to its pool, if it has one, and updates the priorities of the queued ones. */
  updatePoolPriorities(asset: RequestOwner): void {
    const { pool, usesPriorityPerByte } = asset
    if (!pool) return
    const { core } = this.#context
    const requests = this.#listQueuedRequests(asset)
    const priorities = requests.map(({ id }) =>
      usesPriorityPerByte ? core.getRequestPriorityPerByte(id) : core.getRequestPriority(id),
    )
    const maxPriority = priorities.reduce((max, priority) => Math.max(max, priority), 0)
    const divisor = usesPriorityPerByte ? 1 : maxPriority || 1
    for (const [i, request] of requests.entries()) {
      const priority = priorities[i] / divisor
      if (request.ticket) {
        request.ticket.setPriority(priority)
      } else {
        request.ticket = pool.submit(
          priority,
          ({ progress }) => this.#runRequest(request, progress),
          () => this.#finishRequest(request, OUTCOME_INTERRUPTED),
        )
      }
    }
  }

  /** Returns the number of the asset's requests that wait in its pool. The core counts them as in flight. */
  countQueuedRequests(asset: RequestOwner): number {
    return asset.pool ? this.#listQueuedRequests(asset).length : 0
  }

  /** Aborts all of the asset's requests, without informing the core. */
  abortRequests(asset: RequestOwner): void {
    for (const request of this.#requests.values()) if (request.asset === asset) this.#abortRequest(request.id)
  }

  #listQueuedRequests(asset: RequestOwner): PendingRequest[] {
    return [...this.#requests.values()].filter((request) => request.asset === asset && !request.hasStarted)
  }

  #addRequest({ id, assetId, fileHash, offset, length }: CoreRequest): PendingRequest {
    const asset = this.#context.assets.get(assetId) as RequestOwner
    const file = fileHash ? `theia-${fileHash}.bin` : asset.manifest.head
    const range = { file, offset, length }
    const request = { id, asset, range, abortController: new AbortController(), hasStarted: false }
    this.#requests.set(id, request)
    return request
  }

  #abortRequest(id: number): void {
    const request = this.#requests.get(id)
    if (!request) return
    this.#requests.delete(id)
    request.abortController.abort()
    request.ticket?.cancel()
  }

  async #runRequest(request: PendingRequest, onProgress?: (byteCount: number) => void): Promise<void> {
    const { id, asset, range } = request
    const { signal } = request.abortController
    const onChunk = (bytes: Uint8Array): void => {
      if (signal.aborted) return
      onProgress?.(bytes.length)
      this.#context.syncClock()
      this.#context.core.receiveBytes(id, bytes)
      asset.scheduleDecoding()
    }
    request.hasStarted = true
    try {
      await asset.rangeReader.read(range, { signal, onChunk })
      this.#finishRequest(request, OUTCOME_COMPLETE)
    } catch (error) {
      this.#finishRequest(request, getErrorOutcome(error as StreamError), error as StreamError)
    }
  }

  /** The core may correct `observedOutcome`, because only it verifies lengths and checksums. */
  #finishRequest({ id, asset, range }: PendingRequest, observedOutcome: number, error?: StreamError): void {
    // An aborted request has already been removed.
    if (!this.#requests.delete(id)) return
    const context = this.#context
    context.syncClock()
    const outcome = context.core.finishRequest(id, observedOutcome, error?.retryAfterMs ?? 0)
    asset.rangeReader.reportOutcome(range, getRangeOutcome(outcome, error))
    if (outcome === OUTCOME_INTERRUPTED && error) this.#cancelQueuedRequests(asset)
    this.dispatchRequests()
    context.scheduleUpdate()

    if (outcome === OUTCOME_CORRUPT && error?.kind !== "damaged")
      asset.reportError(createCorruptFileError(asset.files.getUrl(range.file)))
    else if (outcome !== OUTCOME_COMPLETE && error) asset.reportError(error)
  }

  /** Returns queued requests to the core. After a failure it may back off, and the pool would start them regardless. */
  #cancelQueuedRequests(asset: RequestOwner): void {
    for (const { id } of this.#listQueuedRequests(asset)) {
      this.#abortRequest(id)
      this.#context.core.finishRequest(id, OUTCOME_CANCELED)
    }
  }
}
