import workerSource from "theia:worker"
import { compileCoreModule } from "../bindings/compile.ts"

/** The queue depth of a worker. It is enough to keep the worker busy while the main thread renders a frame. */
const MAX_BATCHES_PER_WORKER = 8
/** A worker that has batches and has not replied for this long is considered terminated. */
const WORKER_TIMEOUT_SECONDS = 5
/** With more workers than this, the network is the bottleneck. */
const MAX_DEFAULT_WORKER_COUNT = 4
/** Without workers, one task on the main thread decodes for about this long. */
const MAIN_THREAD_SLICE_MS = 4

/** @internal An owner of pages that must be decoded. Its methods have no effect after it has been disposed. */
export interface DecodeJobSource {
  /** Returns the next batch of jobs, if there is one. */
  takeDecodeJobs(): Uint8Array | undefined
  /** Receives a worker's results for one batch. */
  acceptDecodeResults(results: Uint8Array): void
  /** Decodes one batch on the main thread, and accepts its results. */
  decodeOnMainThread(jobs: Uint8Array): void
}

interface DecodeBatch {
  source: DecodeJobSource
  jobs: Uint8Array
}

interface WorkerState {
  worker: Worker
  /** The batches that were sent and have no reply yet, oldest first. */
  pendingBatches: DecodeBatch[]
  watchdogTimer?: ReturnType<typeof setInterval> | undefined
  secondsSinceReply: number
}

export interface PageDecoderOptions {
  /** The worker count. The default is the CPU core count minus one, at most 4. With 0, the main thread decodes. */
  workers?: number
  /** The URL of `three-theia/worker.js`, for a page whose Content Security Policy forbids workers from blobs. */
  workerUrl?: string | URL
}

/** @internal Leaves one CPU core to the main thread. */
export function getDefaultWorkerCount(): number {
  return Math.min((globalThis.navigator?.hardwareConcurrency ?? 1) - 1, MAX_DEFAULT_WORKER_COUNT)
}

/** Decodes pages in workers, for any number of meshes. Without workers, it decodes on the main thread. */
export class PageDecoder {
  readonly #workerUrl: string | URL | undefined
  readonly #workerStates = new Set<WorkerState>()
  readonly #jobSources = new Set<DecodeJobSource>()
  #targetWorkerCount = 0
  #mainThreadTimer: ReturnType<typeof setTimeout> | undefined

  /** A number is shorthand for `{ workers }`. */
  constructor(options: PageDecoderOptions | number = {}) {
    const { workers, workerUrl }: PageDecoderOptions = typeof options === "number" ? { workers: options } : options
    this.#workerUrl = workerUrl
    void this.startWorkers(workers ?? getDefaultWorkerCount())
  }

  /** The number of running workers. */
  get workers(): number {
    return this.#workerStates.size
  }

  /** @internal Starts workers until there are `workerCount`, unless the Content Security Policy prevents it. */
  async startWorkers(workerCount: number): Promise<void> {
    if (typeof Worker === "undefined" || workerCount <= this.#targetWorkerCount) return
    this.#targetWorkerCount = workerCount
    const blobUrl = URL.createObjectURL(new Blob([workerSource], { type: "text/javascript" }))
    try {
      const module = await compileCoreModule()
      while (this.#workerStates.size < this.#targetWorkerCount)
        this.#addWorker(new Worker(this.#workerUrl ?? blobUrl), module)
    } catch {
      // Some browsers block a worker by throwing, others with an error event. Decoding continues without that worker.
    }
    URL.revokeObjectURL(blobUrl)
  }

  /** @internal Takes jobs from `source` until it has none left. */
  addJobSource(source: DecodeJobSource): void {
    this.#jobSources.add(source)
    this.#dispatchBatches()
  }

  /** Terminates the workers. Meshes that still use this decoder continue to decode on the main thread. */
  dispose(): void {
    this.#targetWorkerCount = 0
    for (const state of this.#workerStates) this.#removeWorker(state)
  }

  #addWorker(worker: Worker, module: WebAssembly.Module): void {
    const state: WorkerState = { worker, pendingBatches: [], secondsSinceReply: 0 }
    this.#workerStates.add(state)
    worker.onmessage = ({ data }: MessageEvent<Uint8Array>) => {
      state.secondsSinceReply = 0
      state.pendingBatches.shift()?.source.acceptDecodeResults(data)
      this.#dispatchBatches()
    }
    worker.onerror = (event) => {
      event.preventDefault()
      this.#removeWorker(state)
    }
    worker.postMessage(module)
  }

  /** Terminates a worker, and decodes its pending batches on the main thread. */
  #removeWorker(state: WorkerState): void {
    clearInterval(state.watchdogTimer)
    state.worker.onmessage = null
    state.worker.terminate()
    this.#workerStates.delete(state)
    for (const { source, jobs } of state.pendingBatches.splice(0)) source.decodeOnMainThread(jobs)
    this.#dispatchBatches()
  }

  /** Detects a worker that the browser has terminated, which raises no event. */
  #startWatchdog(state: WorkerState): void {
    state.watchdogTimer ??= setInterval(() => {
      if (state.pendingBatches.length === 0) {
        clearInterval(state.watchdogTimer)
        state.watchdogTimer = undefined
        return
      }
      state.secondsSinceReply++
      if (state.secondsSinceReply > WORKER_TIMEOUT_SECONDS) this.#removeWorker(state)
    }, 1000)
  }

  #takeBatch(): DecodeBatch | undefined {
    for (const source of this.#jobSources) {
      const jobs = source.takeDecodeJobs()
      if (jobs) return { source, jobs }
      this.#jobSources.delete(source)
    }
    return undefined
  }

  /** Fills the workers' queues evenly, or schedules decoding on the main thread if there is no worker. */
  #dispatchBatches(): void {
    if (this.#workerStates.size === 0 && this.#jobSources.size > 0)
      this.#mainThreadTimer ??= setTimeout(this.#decodeSliceOnMainThread)
    for (let queueDepth = 0; queueDepth < MAX_BATCHES_PER_WORKER; queueDepth++) {
      for (const state of this.#workerStates) {
        if (state.pendingBatches.length > queueDepth) continue
        const batch = this.#takeBatch()
        if (!batch) return
        state.pendingBatches.push(batch)
        state.worker.postMessage(batch.jobs)
        this.#startWatchdog(state)
      }
    }
  }

  readonly #decodeSliceOnMainThread = (): void => {
    this.#mainThreadTimer = undefined
    const deadlineMs = performance.now() + MAIN_THREAD_SLICE_MS
    while (performance.now() < deadlineMs) {
      const batch = this.#takeBatch()
      if (!batch) return
      batch.source.decodeOnMainThread(batch.jobs)
    }
    this.#dispatchBatches()
  }
}
