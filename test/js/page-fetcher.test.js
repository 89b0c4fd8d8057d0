// Tests the fetcher of legacy pages with a mock transcoder.
import { afterEach, beforeEach, expect, test, vi } from "vitest"
import { InvalidPageError, PageFetcher } from "../../js/legacy/page-fetcher.ts"
import { BuildFiles } from "../../js/net/build-files.ts"
import { HttpRangeReader } from "../../js/net/range-reader.ts"
import {
  captureError,
  createChunkedResponse,
  createRandomBytes,
  flushPromises,
  MockServer,
  NEVER_ABORTED,
} from "./support/network.js"

const LEVEL_BYTES = 100_000
const FILES = { "level-0.bin": createRandomBytes(LEVEL_BYTES, 1), "level-1.bin": createRandomBytes(LEVEL_BYTES, 2) }

beforeEach(() => vi.useFakeTimers())
afterEach(() => vi.useRealTimers())

function createPage(level, offset, length = 100) {
  const id = level * LEVEL_BYTES + offset
  return { entryIndex: id, id, level, offset, length }
}

function createFetcher() {
  const server = new MockServer(FILES)
  const files = new BuildFiles("/build", server.fetch)
  files.supportsRanges = true
  const addPage = vi.fn()
  const fetcher = new PageFetcher({
    transcoder: { addPage },
    levels: Object.keys(FILES).map((file) => ({ file, byteLength: LEVEL_BYTES })),
    reader: new HttpRangeReader(files, { disposalSignal: NEVER_ABORTED, getMaxCacheBytes: () => 0 }),
    counters: files.counters,
    getUrl: (file) => files.getUrl(file),
  })
  return { server, fetcher, addPage }
}

test("concurrent calls share pages and coalesce neighbors, and coarse levels are requested first", async () => {
  const { server, fetcher, addPage } = createFetcher()
  const fetches = [
    fetcher.fetchPages([createPage(0, 0), createPage(0, 50_000)], NEVER_ABORTED),
    fetcher.fetchPages([createPage(0, 0), createPage(0, 500), createPage(1, 0)], NEVER_ABORTED),
  ]
  await vi.runAllTimersAsync()
  await Promise.all(fetches)
  expect(server.requests.map(({ file, range }) => `${file} ${range}`)).toEqual([
    "level-1.bin bytes=0-99",
    "level-0.bin bytes=0-599",
    "level-0.bin bytes=50000-50099",
  ])
  expect(addPage).toHaveBeenCalledTimes(4)
  expect(addPage).toHaveBeenCalledWith(createPage(0, 500), FILES["level-0.bin"].slice(500, 600))
})

test("a request is aborted only when its last waiter is", async () => {
  const { server, fetcher } = createFetcher()
  server.intercept = () => new Promise(() => {})
  const controllers = [new AbortController(), new AbortController()]
  const errors = controllers.map(({ signal }) => captureError(fetcher.fetchPages([createPage(0, 0)], signal)))
  await flushPromises()
  const { signal } = server.requests[0].init
  controllers[0].abort("first")
  expect(await errors[0]).toBe("first")
  expect(signal.aborted).toBe(false)
  controllers[1].abort("second")
  expect(await errors[1]).toBe("second")
  expect(signal.aborted).toBe(true)
})

test("a truncated response adds the complete pages, and the rest can be fetched again", async () => {
  const { server, fetcher, addPage } = createFetcher()
  server.intercept = () => createChunkedResponse(FILES["level-0.bin"].subarray(0, 150), 206)
  const error = captureError(fetcher.fetchPages([createPage(0, 0), createPage(0, 100)], NEVER_ABORTED))
  await vi.runAllTimersAsync()
  expect((await error).message).toContain("page 100, at byte 100, is truncated")
  expect(await error).not.toBeInstanceOf(InvalidPageError)
  expect(addPage).toHaveBeenCalledTimes(1)

  server.intercept = () => undefined
  await Promise.all([fetcher.fetchPages([createPage(0, 100)], NEVER_ABORTED), vi.runAllTimersAsync()])
  expect(addPage).toHaveBeenCalledTimes(2)
})

test("a complete page that the transcoder rejects is an InvalidPageError", async () => {
  const { fetcher, addPage } = createFetcher()
  addPage.mockReturnValue("has an invalid header")
  const error = captureError(fetcher.fetchPages([createPage(0, 0)], NEVER_ABORTED))
  await vi.runAllTimersAsync()
  expect(await error).toBeInstanceOf(InvalidPageError)
  expect(await error).toMatchObject({ name: "StreamError", kind: "damaged", url: "/build/level-0.bin" })
})

test.each([
  ["is empty", createPage(0, 0, 0)],
  ["extends past the end of its file", createPage(0, LEVEL_BYTES - 99)],
])("a page that %s fails without a request", async (_, page) => {
  const { server, fetcher } = createFetcher()
  const error = captureError(fetcher.fetchPages([page], NEVER_ABORTED))
  await vi.runAllTimersAsync()
  expect(await error).toMatchObject({ kind: "damaged" })
  expect(server.requests).toEqual([])
})
