// Runs asynchronous tasks with bounded concurrency, which keeps Node's thread pool busy without holding every result.

/** The size of Node's thread pool. */
export const DEFAULT_CONCURRENCY = 4

export interface ConcurrencyOptions {
  /** Prevents further tasks from starting. */
  signal?: AbortSignal
  concurrency?: number
}

/** Marks `promise` as handled, so that a rejection before it is awaited does not end the process. */
export function suppressUnhandledRejection<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {})
  return promise
}

/**
 * Yields the result of `runTask` for each item, in order. It throws the first error in that order, and it returns or
 * throws only once no task is running.
 */
export async function* iterateConcurrently<Item, Result>(
  items: Iterable<Item>,
  runTask: (item: Item) => Promise<Result>,
  { signal, concurrency = DEFAULT_CONCURRENCY }: ConcurrencyOptions,
): AsyncGenerator<Result> {
  const tasks: Promise<Result>[] = []
  try {
    for (const item of items) {
      if (tasks.length === concurrency) yield await (tasks.shift() as Promise<Result>)
      signal?.throwIfAborted()
      tasks.push(suppressUnhandledRejection(runTask(item)))
    }
    while (tasks.length > 0) yield await (tasks.shift() as Promise<Result>)
  } finally {
    await Promise.allSettled(tasks)
  }
}

/** Collects the results of `iterateConcurrently`. */
export function mapConcurrently<Item, Result>(
  items: Iterable<Item>,
  runTask: (item: Item) => Promise<Result>,
  options: ConcurrencyOptions,
): Promise<Result[]> {
  return Array.fromAsync(iterateConcurrently(items, runTask, options))
}
