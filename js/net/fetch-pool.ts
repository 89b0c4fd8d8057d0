/** A handle to a job that was submitted to a pool. */
export interface Ticket {
  setPriority(priority: number): void
  /** Removes the job from the queue, unless it has started. */
  cancel(): void
  readonly started: boolean
}

/** Performs a fetch and passes each chunk's length to `progress`. Its connection is free once the promise settles. */
export type Run = (task: { progress(bytes: number): void }) => Promise<unknown>

/** One consumer of a pool, with its own queue. `run` may be called before `submit` returns. */
export interface PoolClient {
  submit(priority: number, run: Run, onCancel?: () => void): Ticket
}

interface Job {
  priority: number
  run: Run
  started: boolean
}

interface ClientQueue {
  weight: number
  runningCount: number
  /** The virtual time of weighted fair queuing. Each job that starts adds 1 / `weight`. */
  virtualTime: number
  waitingJobs: Set<Job>
}

const DEFAULT_CONCURRENCY = 48
/** The time constant of the exponential moving average in `bandwidth`. */
const BANDWIDTH_TIME_CONSTANT_MS = 2000

/** Orders queues by connections per unit of weight, and then by virtual time. */
function compareQueues(a: ClientQueue, b: ClientQueue): number {
  return a.runningCount / a.weight - b.runningCount / b.weight || a.virtualTime - b.virtualTime
}

/**
 * Divides connections among clients in proportion to their weights, so that none starves. Each client's jobs start in
 * order of descending priority.
 */
export class FetchPool {
  /** The maximum number of fetches that run at once. */
  concurrency: number
  readonly #queues: ClientQueue[] = []
  #runningCount = 0
  /** The virtual time of the queue that started the latest job. */
  #virtualTime = 0
  #decayedBytes = 0
  #decayedBusyMs = 0
  #lastSampleMs = 0

  constructor({ concurrency = DEFAULT_CONCURRENCY }: { concurrency?: number } = {}) {
    if (!(concurrency >= 1)) throw new TypeError(`FetchPool: "concurrency" must be 1 or more, got ${concurrency}.`)
    this.concurrency = concurrency
  }

  /** The throughput in bytes per second, averaged over the last few seconds in which a fetch was running. */
  get bandwidth(): number {
    return this.#decayedBusyMs > 0 ? (this.#decayedBytes / this.#decayedBusyMs) * 1000 : 0
  }

  /** Creates a client whose fraction of the connections is proportional to `weight`. */
  client({ weight = 1 }: { weight?: number } = {}): PoolClient {
    if (!(weight > 0)) throw new TypeError(`FetchPool.client: "weight" must be above 0, got ${weight}.`)
    const queue: ClientQueue = { weight, runningCount: 0, virtualTime: 0, waitingJobs: new Set() }
    this.#queues.push(queue)
    return { submit: (priority, run, onCancel) => this.#submit(queue, priority, run, onCancel) }
  }

  #submit(queue: ClientQueue, priority: number, run: Run, onCancel: (() => void) | undefined): Ticket {
    const job: Job & Ticket = {
      priority,
      run,
      started: false,
      setPriority(newPriority) {
        job.priority = newPriority
      },
      cancel() {
        if (queue.waitingJobs.delete(job)) onCancel?.()
      },
    }
    // A client accumulates no credit while it is idle.
    queue.virtualTime = Math.max(queue.virtualTime, this.#virtualTime)
    queue.waitingJobs.add(job)
    this.#startWaitingJobs()
    return job
  }

  #sampleBandwidth(receivedBytes: number): void {
    const nowMs = performance.now()
    const busyMs = this.#runningCount > 0 ? nowMs - this.#lastSampleMs : 0
    const decay = Math.exp(-busyMs / BANDWIDTH_TIME_CONSTANT_MS)
    this.#decayedBytes = this.#decayedBytes * decay + receivedBytes
    this.#decayedBusyMs = this.#decayedBusyMs * decay + busyMs
    this.#lastSampleMs = nowMs
  }

  #startWaitingJobs(): void {
    while (this.#runningCount < this.concurrency) {
      const [queue] = this.#queues.filter(({ waitingJobs }) => waitingJobs.size > 0).sort(compareQueues)
      if (!queue) return
      const nextJob = [...queue.waitingJobs].reduce((best, job) => (job.priority > best.priority ? job : best))
      void this.#runJob(queue, nextJob)
    }
  }

  async #runJob(queue: ClientQueue, job: Job): Promise<void> {
    this.#sampleBandwidth(0)
    queue.waitingJobs.delete(job)
    job.started = true
    this.#virtualTime = queue.virtualTime
    queue.virtualTime += 1 / queue.weight
    queue.runningCount++
    this.#runningCount++
    try {
      await job.run({ progress: (bytes) => this.#sampleBandwidth(bytes) })
    } catch {
      // The job's owner handles the failure. The pool only frees the connection.
    }
    this.#sampleBandwidth(0)
    queue.runningCount--
    this.#runningCount--
    this.#startWaitingJobs()
  }
}
