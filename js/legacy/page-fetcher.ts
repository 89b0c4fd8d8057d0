import type { MissingPage, Transcoder } from "../bindings/legacy.ts"
import type { LevelFile } from "../format/legacy-manifest.ts"
import type { NetworkCounters } from "../net/network-counters.ts"
import type { ByteRange, RangeReader } from "../net/range-reader.ts"
import { type QueuedRequest, RequestQueue } from "../net/request-queue.ts"
import { StreamError } from "../net/stream-error.ts"

const DEFAULT_CONCURRENCY = 16
const MAX_GAP_BYTES = 8192
const MAX_BATCH_BYTES = 256 * 1024
/** This exceeds the size of any page that is within the limits of format 5. */
const MAX_PAGE_BYTES = 4 * 1024 * 1024
/** A server that ignores Range sends an entire level file, which is accepted up to this size. */
const MAX_LEVEL_BYTES = 256 * 1024 * 1024

/** A page that arrived at its full length and is invalid, so that another request is unlikely to help. */
export class InvalidPageError extends StreamError {}

/** A page that at least one call of `fetchPages` waits for, or did when its request started. */
interface PendingPage {
  page: MissingPage
  waiterCount: number
  /** Settles when the page's request ends. */
  arrival: Promise<void>
  resolve(): void
  reject(error: unknown): void
}

export interface PageFetcherOptions {
  transcoder: Transcoder
  levels: LevelFile[]
  reader: RangeReader
  counters: NetworkCounters
  getUrl(file: string): string
}

function describeDefect({ id, offset }: MissingPage, defect: string): string {
  return `corrupt level file: page ${id}, at byte ${offset}, ${defect}.`
}

/**
 * Fetches the pages that a transcoder requires and adds them to it. Concurrent calls share a page's request. Pages
 * are small, so they wait for one of a few connections, and are coalesced with the neighbors that are queued meanwhile.
 */
export class PageFetcher {
  readonly #options: PageFetcherOptions
  readonly #queue: RequestQueue<PendingPage>
  /** The pages that are queued or in flight, by entry index. */
  readonly #pendingPages = new Map<number, PendingPage>()
  #dispatchTimer: ReturnType<typeof setTimeout> | undefined

  constructor(options: PageFetcherOptions) {
    this.#options = options
    this.#queue = new RequestQueue({
      concurrency: DEFAULT_CONCURRENCY,
      coalescing: {
        getRange: ({ page }) => this.#getRange(page),
        maxGapBytes: MAX_GAP_BYTES,
        maxBatchBytes: MAX_BATCH_BYTES,
      },
      counters: options.counters,
      execute: (request) => this.#execute(request),
      onRequestEnd: () => this.#scheduleDispatch(),
    })
  }

  setConcurrency(concurrency: number): void {
    this.#queue.concurrency = concurrency
  }

  /** Resolves when all `pages` have been added. Rejects if a request for them fails, or `signal` is aborted. */
  async fetchPages(pages: MissingPage[], signal: AbortSignal): Promise<void> {
    signal.throwIfAborted()
    const pendingPages = pages.map((page) => this.#pendingPages.get(page.entryIndex) ?? this.#enqueue(page))
    for (const pending of pendingPages) pending.waiterCount++
    let onAbort = (): void => {}
    try {
      await new Promise((resolve, reject) => {
        onAbort = () => reject(signal.reason)
        signal.addEventListener("abort", onAbort)
        Promise.all(pendingPages.map(({ arrival }) => arrival)).then(resolve, reject)
      })
    } finally {
      signal.removeEventListener("abort", onAbort)
      this.#release(pendingPages)
    }
    signal.throwIfAborted()
  }

  #getRange({ level, offset, length }: MissingPage): ByteRange {
    const { file, byteLength } = this.#options.levels[level] as LevelFile
    return { file, offset, length, maxFileBytes: Math.min(byteLength, MAX_LEVEL_BYTES) }
  }

  #enqueue(page: MissingPage): PendingPage {
    const pending = { page, waiterCount: 0 } as PendingPage
    pending.arrival = new Promise((resolve, reject) => {
      pending.resolve = resolve
      pending.reject = reject
    })
    this.#pendingPages.set(page.entryIndex, pending)
    this.#scheduleDispatch()
    return pending
  }

  /** Returns false if `pending` has already been removed, and possibly replaced by a new entry for the same page. */
  #remove(pending: PendingPage): boolean {
    const { entryIndex } = pending.page
    return this.#pendingPages.get(entryIndex) === pending && this.#pendingPages.delete(entryIndex)
  }

  /** Removes one waiter from each page, and cancels the requests that have none left. */
  #release(pendingPages: PendingPage[]): void {
    let hasAbandonedPage = false
    for (const pending of pendingPages) {
      pending.waiterCount--
      if (pending.waiterCount === 0 && this.#remove(pending)) hasAbandonedPage = true
    }
    if (!hasAbandonedPage) return
    this.#queue.cancelObsolete(({ waiterCount }) => waiterCount > 0)
    this.#scheduleDispatch()
  }

  /** The core starts many requests in one task. Waiting for the end of that task lets their pages be coalesced. */
  #scheduleDispatch(): void {
    this.#dispatchTimer ??= setTimeout(() => {
      this.#dispatchTimer = undefined
      // Coarse levels come first, because finer ones depend on them.
      const ordered = [...this.#pendingPages.values()]
      ordered.sort((a, b) => b.page.level - a.page.level || a.page.offset - b.page.offset)
      this.#queue.dispatch(ordered)
    })
  }

  async #execute(request: QueuedRequest<PendingPage>): Promise<void> {
    try {
      await this.#readPages(request)
      for (const pending of request.items) pending.resolve()
    } catch (error) {
      for (const pending of request.items) pending.reject(error)
    }
    for (const pending of request.items) this.#remove(pending)
  }

  /** Adds every valid page of `request` to the transcoder, and then throws if one was invalid or truncated. */
  async #readPages(request: QueuedRequest<PendingPage>): Promise<void> {
    const { transcoder, levels, reader, getUrl } = this.#options
    const { items, range } = request
    const url = getUrl(range.file)
    const lastPage = (items.at(-1) as PendingPage).page
    const { byteLength } = levels[lastPage.level] as LevelFile
    const maxPageBytes = Math.min(byteLength - lastPage.offset, MAX_PAGE_BYTES)
    if (lastPage.length === 0 || lastPage.length > maxPageBytes) {
      const defect = `has ${lastPage.length} bytes: expected 1 to ${MAX_PAGE_BYTES}, within a file of ${byteLength}`
      throw new StreamError("damaged", url, describeDefect(lastPage, defect))
    }

    const receivedPages: Uint8Array[] = []
    await request.readItems(reader, (_, bytes) => receivedPages.push(bytes))
    let firstProblem: string | undefined
    for (const [index, { page }] of items.entries()) {
      const bytes = receivedPages[index]
      const defect = bytes ? transcoder.addPage(page, bytes) : "is truncated"
      if (defect) firstProblem ??= describeDefect(page, defect)
    }
    if (!firstProblem) {
      reader.reportOutcome(range, "complete")
    } else if (receivedPages.length < items.length) {
      reader.reportOutcome(range, "corrupt")
      throw new StreamError("damaged", url, firstProblem)
    } else {
      // These formats have no checksums, so an invalid page does not show that the server corrupted it.
      reader.reportOutcome(range, "inconclusive")
      throw new InvalidPageError("damaged", url, firstProblem)
    }
  }
}
