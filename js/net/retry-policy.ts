import { isPermanentError, StreamError } from "./stream-error.ts"

export interface RetryPolicyOptions {
  /** The mean delay after the first failure. It doubles with each consecutive failure. */
  initialDelayMs?: number
  /** The limit on the mean delay. */
  maxDelayMs?: number
  /** The limit on the mean delay after a corrupt response, which does not indicate an overloaded server. */
  maxCorruptDelayMs?: number
  /** The number of attempts after which `run` fails. */
  maxAttemptCount?: number
  /** Returns a number in [0, 1) for the jitter. */
  random?: () => number
}

/** Resolves after `delayMs`, or rejects with the reason of `signal` as soon as it is aborted. */
async function waitForDelay(delayMs: number, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted()
  await new Promise<void>((resolve) => {
    const finish = (): void => {
      clearTimeout(timer)
      signal.removeEventListener("abort", finish)
      resolve()
    }
    const timer = setTimeout(finish, delayMs)
    signal.addEventListener("abort", finish)
  })
  signal.throwIfAborted()
}

/**
 * Exponential backoff with jitter, for every request that TypeScript schedules. The core's scheduler has its own
 * backoff for pages and directory blocks.
 */
export class RetryPolicy {
  readonly #options: Required<RetryPolicyOptions>

  constructor({
    initialDelayMs = 100,
    maxDelayMs = 12_800,
    maxCorruptDelayMs = maxDelayMs,
    maxAttemptCount = 5,
    random = () => Math.random(),
  }: RetryPolicyOptions = {}) {
    this.#options = { initialDelayMs, maxDelayMs, maxCorruptDelayMs, maxAttemptCount, random }
  }

  /**
   * Returns the delay after `failureCount` consecutive failures, the last of which was `error`. It is the server's
   * `Retry-After` if there is one, and otherwise 0.5 to 1.5 times `initialDelayMs * 2^(failureCount - 1)`.
   */
  getDelayMs(error: StreamError, failureCount: number): number {
    if (error.retryAfterMs) return error.retryAfterMs
    const { initialDelayMs, maxDelayMs, maxCorruptDelayMs, random } = this.#options
    const limitMs = error.kind === "damaged" ? maxCorruptDelayMs : maxDelayMs
    return Math.min(initialDelayMs * 2 ** (failureCount - 1), limitMs) * (0.5 + random())
  }

  /**
   * Calls `attempt` until it succeeds, with a number that starts at 1. Rejects with its error if that is permanent, is
   * not a `StreamError`, fails `canRetry` or ends the last attempt. Aborting `signal` ends a delay and rejects.
   */
  async run<Result>(
    attempt: (attemptNumber: number) => Promise<Result>,
    signal: AbortSignal,
    canRetry: (error: StreamError) => boolean = () => true,
  ): Promise<Result> {
    for (let attemptNumber = 1; ; attemptNumber++) {
      try {
        return await attempt(attemptNumber)
      } catch (error) {
        const isTransient = error instanceof StreamError && !isPermanentError(error) && canRetry(error)
        if (!isTransient || attemptNumber >= this.#options.maxAttemptCount) throw error
        await waitForDelay(this.getDelayMs(error, attemptNumber), signal)
      }
    }
  }
}
