import { afterEach, beforeEach, describe, expect, test, vi } from "vitest"
import { FetchPool } from "../../js/net/fetch-pool.ts"
import { NetworkCounters } from "../../js/net/network-counters.ts"
import { RequestQueue } from "../../js/net/request-queue.ts"
import { createRandom, createRandomBytes, flushPromises } from "./support/network.js"

beforeEach(() => vi.useFakeTimers())
afterEach(() => vi.useRealTimers())

const createItem = (offset, length = 10, file = "a") => ({ file, offset, length })
const createCoalescing = (limits) => ({ getRange: (item) => item, maxGapBytes: 0, maxBatchBytes: 1000, ...limits })

/** Creates a queue whose requests are listed in `requests`, and run until they are passed to `finish`. */
function createQueue(options) {
  const requests = []
  const resolvers = new Map()
  const onRequestEnd = vi.fn()
  const execute = (request) => {
    requests.push(request)
    return new Promise((resolve) => resolvers.set(request, resolve))
  }
  const finish = (request) => {
    resolvers.get(request)()
    return flushPromises()
  }
  const queue = new RequestQueue({ concurrency: 100, execute, onRequestEnd, ...options })
  return { queue, requests, finish, onRequestEnd }
}

const listItems = (requests) => requests.map(({ items }) => items)
const listOffsets = (requests) => requests.map(({ items }) => items.map(({ offset }) => offset))

test("requests start in priority order up to the concurrency limit, and none is duplicated", async () => {
  const { queue, requests, finish, onRequestEnd } = createQueue({ concurrency: 2 })
  queue.dispatch(["c", "a", "b"])
  expect(listItems(requests)).toEqual([["c"], ["a"]])
  await finish(requests[0])
  expect(onRequestEnd).toHaveBeenCalledOnce()
  queue.dispatch(["a", "d", "b"])
  expect(listItems(requests)).toEqual([["c"], ["a"], ["d"]])
})

test("maxPendingItemCount counts only the items that have not arrived", () => {
  const { queue, requests } = createQueue()
  queue.dispatch(["a", "b", "c"], 0)
  expect(requests).toEqual([])
  queue.dispatch(["a", "b", "c"], 2)
  expect(listItems(requests)).toEqual([["a"], ["b"]])
  requests[0].pendingItems.delete("a")
  queue.dispatch(["b", "c"], 2)
  expect(listItems(requests)).toEqual([["a"], ["b"], ["c"]])
})

test("counters.queued is the sum of the waiting items of all queues", () => {
  const counters = new NetworkCounters()
  const first = createQueue({ concurrency: 1, counters }).queue
  const second = createQueue({ concurrency: 1, counters }).queue
  first.dispatch(["a", "b", "c"])
  second.dispatch(["d", "e"])
  expect(counters.queued).toBe(3)
  first.dispatch(["a"])
  expect(counters.queued).toBe(1)
  second.cancelAll()
  expect(counters.queued).toBe(0)
})

describe("coalescing", () => {
  test.each([
    ["extends in both directions", {}, [10, 0, 20], [[0, 10, 20]]],
    ["stops at a gap above maxGapBytes", { maxGapBytes: 5 }, [0, 15, 31], [[0, 15], [31]]],
    ["counts gaps toward maxBatchBytes", { maxGapBytes: 5, maxBatchBytes: 39 }, [0, 15, 30], [[0, 15], [30]]],
    ["stops at maxBatchItemCount", { maxBatchItemCount: 2 }, [10, 0, 20], [[10, 20], [0]]],
    ["requests an item above maxBatchBytes alone", { maxBatchBytes: 5 }, [0, 10], [[0], [10]]],
    ["does not merge overlapping items", {}, [0, 5], [[0], [5]]],
  ])("%s", (_, limits, offsets, expectedOffsets) => {
    const { queue, requests } = createQueue({ coalescing: createCoalescing(limits) })
    queue.dispatch(offsets.map((offset) => createItem(offset)))
    expect(listOffsets(requests)).toEqual(expectedOffsets)
  })

  test("does not merge items of different files", () => {
    const { queue, requests } = createQueue({ coalescing: createCoalescing() })
    queue.dispatch([createItem(0, 10, "a"), createItem(10, 10, "b"), createItem(20, 5, "b")])
    expect(requests.map(({ range }) => range)).toEqual([createItem(0, 10, "a"), createItem(10, 15, "b")])
  })

  test.each([1, 2, 3, 4])("requests each random item once and within all limits (seed %i)", async (seed) => {
    const random = createRandom(seed)
    const getInteger = (limit) => Math.floor(random() * limit)
    const limits = { maxGapBytes: 8, maxBatchBytes: 200, maxBatchItemCount: 6 }
    const { queue, requests, finish } = createQueue({ concurrency: 3, coalescing: createCoalescing(limits) })
    const remainingItems = []
    for (let offset = 0; remainingItems.length < 300; offset += getInteger(12)) {
      const item = createItem(offset, 1 + getInteger(60), `file-${Math.floor(offset / 2000)}`)
      remainingItems.splice(getInteger(remainingItems.length + 1), 0, item)
      offset += item.length
    }
    while (remainingItems.length > 0) {
      queue.dispatch(remainingItems)
      const activeRequests = requests.filter(({ signal }) => !signal.aborted)
      expect(activeRequests.length).toBeLessThanOrEqual(3)
      const request = activeRequests[getInteger(activeRequests.length)]
      for (const item of request.items) remainingItems.splice(remainingItems.indexOf(item), 1)
      await finish(request)
    }
    expect(listItems(requests).flat()).toHaveLength(300)
    expect(new Set(listItems(requests).flat()).size).toBe(300)
    expect(requests.length).toBeLessThan(200)
    for (const { items, range } of requests) {
      expect(items.length).toBeLessThanOrEqual(limits.maxBatchItemCount)
      expect(range.length).toBeLessThanOrEqual(limits.maxBatchBytes)
      for (const [index, item] of items.slice(1).entries()) {
        expect(item.file).toBe(range.file)
        expect(item.offset - items[index].offset - items[index].length).toBeLessThanOrEqual(limits.maxGapBytes)
      }
    }
  })
})

describe("cancellation", () => {
  test("aborts a request once none of its pending items is required, and frees its slot", async () => {
    const { queue, requests, finish, onRequestEnd } = createQueue({ concurrency: 1, coalescing: createCoalescing() })
    const [first, second, distant] = [createItem(0), createItem(10), createItem(500)]
    queue.dispatch([first, second, distant])
    queue.cancelObsolete((item) => item === first)
    expect(requests[0].signal.aborted).toBe(false)
    requests[0].pendingItems.delete(first)
    queue.cancelObsolete((item) => item === first)
    expect(requests[0].signal.aborted).toBe(true)
    queue.dispatch([distant])
    expect(listOffsets(requests)).toEqual([[0, 10], [500]])
    await finish(requests[0])
    expect(onRequestEnd).toHaveBeenCalledOnce()
    expect(queue.activeRequestCount).toBe(1)
  })

  test("withdraws a request that waits in the pool", async () => {
    const { queue, requests, finish } = createQueue({ pool: new FetchPool({ concurrency: 1 }).client() })
    queue.dispatch(["a", "b", "c"])
    queue.cancelObsolete((item) => item !== "b")
    await finish(requests[0])
    expect(listItems(requests)).toEqual([["a"], ["c"]])
  })

  test("by the pool ends the request", () => {
    const submit = vi.fn(() => ({ cancel() {} }))
    const { queue, onRequestEnd } = createQueue({ pool: { submit } })
    queue.dispatch(["a", "b"])
    expect(submit.mock.calls.map(([priority]) => priority)).toEqual([1, 0.5])
    const [, , onCancel] = submit.mock.calls[0]
    onCancel()
    expect(onRequestEnd).toHaveBeenCalledOnce()
    expect(queue.activeRequestCount).toBe(1)
  })
})

describe("readItems", () => {
  const fileBytes = createRandomBytes(200, 1)
  const items = [createItem(5, 20), createItem(30, 1), createItem(31, 49)]

  /** Reads `items` in one request, whose response has `responseBytes` bytes in chunks of `chunkBytes`. */
  async function readItems(responseBytes, chunkBytes) {
    const { queue, requests } = createQueue({ coalescing: createCoalescing({ maxGapBytes: 5 }) })
    queue.dispatch(items)
    let progressBytes = 0
    requests[0].onProgress = (byteCount) => {
      progressBytes += byteCount
    }
    const reader = {
      async read({ offset }, { onChunk }) {
        const body = fileBytes.subarray(offset, offset + responseBytes)
        for (let start = 0; start < body.length; start += chunkBytes) onChunk(body.subarray(start, start + chunkBytes))
      },
    }
    const arrivals = []
    const count = await requests[0].readItems(reader, (item, bytes) => arrivals.push({ item, bytes, progressBytes }))
    return { count, arrivals }
  }

  test.each([
    ["an exact response", 75, 7, 3],
    ["a response with excess bytes", 150, 64, 3],
    ["a truncated response", 74, 7, 2],
    ["an empty response", 0, 7, 0],
  ])("delivers the complete items of %s", async (_, responseBytes, chunkBytes, expectedCount) => {
    const { count, arrivals } = await readItems(responseBytes, chunkBytes)
    expect(count).toBe(expectedCount)
    expect(arrivals.map(({ item }) => item)).toEqual(items.slice(0, expectedCount))
    for (const { item, bytes } of arrivals)
      expect(bytes).toEqual(fileBytes.slice(item.offset, item.offset + item.length))
  })

  test("delivers each item as soon as its last byte arrives", async () => {
    const { arrivals } = await readItems(75, 1)
    expect(arrivals.map(({ progressBytes }) => progressBytes)).toEqual([20, 26, 75])
  })
})
