// Schedules the requests that the core's scheduler does not: texture tiles, images and pages of formats 2 to 4.
import type { PoolClient, Ticket } from "./fetch-pool.ts"
import type { NetworkCounters } from "./network-counters.ts"
import type { ByteRange, RangeReader } from "./range-reader.ts"

/** The rules for merging items that are close together in one file into one request. */
export interface Coalescing<Item> {
  getRange(item: Item): ByteRange
  /** The limit on the unused bytes between two consecutive items of a request. */
  maxGapBytes: number
  /** The limit on the length of a request. A longer item is requested alone. */
  maxBatchBytes: number
  maxBatchItemCount?: number
}

export interface RequestQueueOptions<Item> {
  /** The limit on the number of active requests, including those that wait in the pool. */
  concurrency: number
  /** Without this, every item has its own request. */
  coalescing?: Coalescing<Item>
  /** The pool through which requests start. Without one, they start immediately. */
  pool?: PoolClient | undefined
  counters?: NetworkCounters
  /** Performs a request and handles its errors. The request is active until the promise settles or it is canceled. */
  execute(request: QueuedRequest<Item>): Promise<void>
  /** Called once for each request that ends or is canceled. The owner should then call `dispatch` again. */
  onRequestEnd(): void
}

/** One request of a `RequestQueue`, for one or more items. */
export class QueuedRequest<Item> {
  /** The items in file order. */
  readonly items: readonly Item[]
  /** The items that the request is still responsible for. The owner may delete an item as soon as it has arrived. */
  readonly pendingItems: Set<Item>
  /** Reports received bytes to the pool, if there is one. */
  onProgress: ((byteCount: number) => void) | undefined
  readonly #options: RequestQueueOptions<Item>
  readonly #controller = new AbortController()
  #range: ByteRange | undefined

  constructor(items: Item[], options: RequestQueueOptions<Item>) {
    this.items = items
    this.pendingItems = new Set(items)
    this.#options = options
  }

  /** Aborted when the request ends or is canceled. */
  get signal(): AbortSignal {
    return this.#controller.signal
  }

  /** The range that spans all items. It requires the queue's `coalescing` option. */
  get range(): ByteRange {
    if (!this.#range) {
      const first = this.#getItemRange(0)
      const last = this.#getItemRange(this.items.length - 1)
      this.#range = { ...first, length: last.offset + last.length - first.offset }
    }
    return this.#range
  }

  /**
   * Reads `range`, and passes each item to `onItem` as soon as its last byte has arrived. Resolves to the number of
   * items that arrived, which is less than `items.length` if the response was truncated. Excess bytes are ignored.
   */
  async readItems(reader: RangeReader, onItem: (item: Item, bytes: Uint8Array<ArrayBuffer>) => void): Promise<number> {
    const { range, items, signal } = this
    const buffer = new Uint8Array(range.length)
    let receivedBytes = 0
    let itemIndex = 0
    const onChunk = (chunk: Uint8Array): void => {
      this.onProgress?.(chunk.length)
      const usedBytes = chunk.subarray(0, buffer.length - receivedBytes)
      buffer.set(usedBytes, receivedBytes)
      receivedBytes += usedBytes.length
      for (; itemIndex < items.length; itemIndex++) {
        const { offset, length } = this.#getItemRange(itemIndex)
        const start = offset - range.offset
        if (start + length > receivedBytes) break
        onItem(items[itemIndex] as Item, buffer.subarray(start, start + length))
      }
    }
    await reader.read(range, { signal, onChunk, counters: this.#options.counters })
    return itemIndex
  }

  abort(): void {
    this.#controller.abort()
  }

  #getItemRange(itemIndex: number): ByteRange {
    return (this.#options.coalescing as Coalescing<Item>).getRange(this.items[itemIndex] as Item)
  }
}

interface LocatedItem<Item> extends ByteRange {
  item: Item
}

function compareLocations(a: ByteRange, b: ByteRange): number {
  if (a.file === b.file) return a.offset - b.offset
  return a.file < b.file ? -1 : 1
}

/** Returns a function that lists an item and the neighbors in `waiting` that fit in its request, in file order. */
function createBatcher<Item>(waiting: Set<Item>, coalescing: Coalescing<Item>): (seed: Item) => Item[] {
  const { maxGapBytes, maxBatchBytes, maxBatchItemCount = Number.POSITIVE_INFINITY } = coalescing
  const sorted: LocatedItem<Item>[] = Array.from(waiting, (item) => ({ ...coalescing.getRange(item), item }))
  sorted.sort(compareLocations)

  const getEnd = (index: number): number => sorted[index].offset + sorted[index].length
  const isWaiting = (index: number): boolean => index >= 0 && index < sorted.length && waiting.has(sorted[index].item)
  const adjoinsNext = (index: number): boolean => {
    const gapBytes = sorted[index + 1].offset - getEnd(index)
    return sorted[index].file === sorted[index + 1].file && gapBytes >= 0 && gapBytes <= maxGapBytes
  }
  const fitsInBatch = (first: number, last: number): boolean =>
    last - first < maxBatchItemCount && getEnd(last) - sorted[first].offset <= maxBatchBytes

  return (seed) => {
    let first = sorted.findIndex(({ item }) => item === seed)
    let last = first
    while (isWaiting(last + 1) && adjoinsNext(last) && fitsInBatch(first, last + 1)) last++
    while (isWaiting(first - 1) && adjoinsNext(first - 1) && fitsInBatch(first - 1, last)) first--
    return sorted.slice(first, last + 1).map(({ item }) => item)
  }
}

/**
 * Starts requests in priority order, coalesces neighboring items, limits concurrency and cancels obsolete requests.
 * Priorities change with the view, so the owner keeps the list of required items and passes it to every `dispatch`.
 */
export class RequestQueue<Item> {
  concurrency: number
  readonly #options: RequestQueueOptions<Item>
  /** The active requests, each with its ticket if it was submitted to a pool. */
  readonly #requests = new Map<QueuedRequest<Item>, Ticket | undefined>()
  /** This queue's part of `counters.queued`. */
  #waitingCount = 0

  constructor(options: RequestQueueOptions<Item>) {
    this.concurrency = options.concurrency
    this.#options = options
  }

  get activeRequestCount(): number {
    return this.#requests.size
  }

  /**
   * Starts requests for those `items`, highest priority first, that no active request is responsible for. It stops at
   * the concurrency limit, or once the active requests have at least `maxPendingItemCount` pending items.
   */
  dispatch(items: readonly Item[], maxPendingItemCount = Number.POSITIVE_INFINITY): void {
    const { coalescing } = this.#options
    const waiting = new Set(items)
    let pendingItemCount = 0
    for (const { pendingItems } of this.#requests.keys()) {
      pendingItemCount += pendingItems.size
      for (const item of pendingItems) waiting.delete(item)
    }
    let getBatch: ((seed: Item) => Item[]) | undefined
    for (const seed of waiting) {
      if (this.#requests.size >= this.concurrency || pendingItemCount >= maxPendingItemCount) break
      getBatch ??= coalescing ? createBatcher(waiting, coalescing) : (item) => [item]
      const batch = getBatch(seed)
      for (const item of batch) waiting.delete(item)
      pendingItemCount += batch.length
      this.#start(new QueuedRequest(batch, this.#options), 1 - items.indexOf(seed) / items.length)
    }
    this.#setWaitingCount(waiting.size)
  }

  /** Cancels every request that has no pending item for which `isRequired` returns true. */
  cancelObsolete(isRequired: (item: Item) => boolean): void {
    for (const request of this.#requests.keys()) if (![...request.pendingItems].some(isRequired)) this.#end(request)
  }

  cancelAll(): void {
    this.#setWaitingCount(0)
    for (const request of [...this.#requests.keys()]) this.#end(request)
  }

  /** `priority` orders the request in the pool, from 0 to 1. */
  #start(request: QueuedRequest<Item>, priority: number): void {
    const { pool } = this.#options
    this.#requests.set(request, undefined)
    if (!pool) {
      void this.#execute(request)
      return
    }
    const ticket = pool.submit(
      priority,
      ({ progress }) => {
        request.onProgress = progress
        return this.#execute(request)
      },
      () => this.#end(request),
    )
    if (this.#requests.has(request)) this.#requests.set(request, ticket)
  }

  async #execute(request: QueuedRequest<Item>): Promise<void> {
    try {
      await this.#options.execute(request)
    } finally {
      this.#end(request)
    }
  }

  #end(request: QueuedRequest<Item>): void {
    const ticket = this.#requests.get(request)
    if (!this.#requests.delete(request)) return
    request.abort()
    ticket?.cancel()
    this.#options.onRequestEnd()
  }

  #setWaitingCount(count: number): void {
    const { counters } = this.#options
    if (counters) counters.queued += count - this.#waitingCount
    this.#waitingCount = count
  }
}
