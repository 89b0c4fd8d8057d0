import { afterEach, beforeEach, describe, expect, test, vi } from "vitest"
import { BuildFiles } from "../../js/net/build-files.ts"
import { HttpRangeReader } from "../../js/net/range-reader.ts"
import { captureError, createRandomBytes, flushPromises, MockServer, NEVER_ABORTED } from "./support/network.js"

const FILE_BYTES = 1000
const FILES = {
  a: createRandomBytes(FILE_BYTES, 1),
  b: createRandomBytes(FILE_BYTES, 2),
  c: createRandomBytes(FILE_BYTES, 3),
  "manifest.json": new Uint8Array(1),
}

beforeEach(() => {
  vi.useFakeTimers()
  vi.spyOn(console, "warn").mockImplementation(() => {})
})

afterEach(() => {
  vi.useRealTimers()
  vi.restoreAllMocks()
})

const createRange = (file, offset = 10, length = 250) => ({ file, offset, length })
const getExpectedBytes = ({ file, offset, length }) => [...FILES[file].subarray(offset, offset + length)]

/** `supportsRanges` is both the server's behavior and what the reader initially assumes. */
function createReader({ supportsRanges = true, maxCacheBytes = 10 * FILE_BYTES } = {}) {
  const server = new MockServer(FILES)
  const files = new BuildFiles("/build?signature=secret", server.fetch)
  server.supportsRanges = supportsRanges
  files.supportsRanges = supportsRanges
  const disposal = new AbortController()
  const reader = new HttpRangeReader(files, { disposalSignal: disposal.signal, getMaxCacheBytes: () => maxCacheBytes })
  const read = async (range, signal = NEVER_ABORTED) => {
    const bytes = []
    await reader.read(range, { signal, onChunk: (chunk) => bytes.push(...chunk), counters: files.counters })
    return bytes
  }
  /** Reads a range of `file`, reports `outcome` for it, and returns the request that the server received last. */
  const readAndReport = async (file, outcome) => {
    const range = createRange(file)
    await read(range)
    const request = server.requests.at(-1)
    reader.reportOutcome(range, outcome)
    await flushPromises()
    return request
  }
  return { server, files, reader, disposal, read, readAndReport }
}

test("a range is requested without the cache, streamed and counted", async () => {
  const { server, files, reader, read } = createReader()
  const range = createRange("a")
  expect(await read(range)).toEqual(getExpectedBytes(range))
  expect(server.requests).toMatchObject([
    { url: "/build/a?signature=secret", range: "bytes=10-259", init: { cache: "no-store" } },
  ])
  expect(files.counters).toMatchObject({ requests: 1, completed: 1, inFlight: 0, bytes: 250 })
  expect(reader.memoryBytes).toBe(0)
})

describe("with a server that ignores Range", () => {
  test("concurrent and later reads share one download, and one warning omits the query string", async () => {
    const { server, files, reader, read } = createReader({ supportsRanges: false })
    const ranges = [createRange("a", 0), createRange("a", 300), createRange("b")]
    expect(await Promise.all(ranges.map((range) => read(range)))).toEqual(ranges.map(getExpectedBytes))
    expect(await read(createRange("a", 700))).toEqual(getExpectedBytes(createRange("a", 700)))
    expect(server.requests.map(({ file }) => file)).toEqual(["a", "b"])
    expect(reader.memoryBytes).toBe(2 * FILE_BYTES)
    expect(files.counters.bytes).toBe(2 * FILE_BYTES)
    expect(console.warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("/build/a ignores Range"))
  })

  test("only one body is read if that was not known in advance", async () => {
    const { server, files, read } = createReader()
    server.supportsRanges = false
    const ranges = [createRange("a", 0), createRange("a", 300)]
    expect(await Promise.all(ranges.map((range) => read(range)))).toEqual(ranges.map(getExpectedBytes))
    expect(files.counters.bytes).toBe(FILE_BYTES)
  })

  test("the least recently used file is evicted", async () => {
    const { server, reader, read } = createReader({ supportsRanges: false, maxCacheBytes: 2 * FILE_BYTES })
    for (const file of ["a", "b", "a", "c", "a", "b"]) await read(createRange(file))
    expect(server.requests.map(({ file }) => file)).toEqual(["a", "b", "c", "b"])
    expect(reader.memoryBytes).toBe(2 * FILE_BYTES)
  })

  test("a download continues when the read that started it is aborted", async () => {
    const { server, read } = createReader({ supportsRanges: false })
    const controller = new AbortController()
    const firstError = captureError(read(createRange("a"), controller.signal))
    const secondRead = read(createRange("a", 300))
    controller.abort("reason")
    expect(await secondRead).toEqual(getExpectedBytes(createRange("a", 300)))
    expect(await firstError).toBe("reason")
    expect(server.requests).toHaveLength(1)
  })

  test("disposal aborts a download", async () => {
    const { server, disposal, read } = createReader({ supportsRanges: false })
    server.intercept = () => new Promise(() => {})
    const error = captureError(read(createRange("a")))
    disposal.abort("disposed")
    expect(await error).toBe("disposed")
    expect(server.requests[0].init.signal.aborted).toBe(true)
  })

  test("a failed download fails every read that waits for it", async () => {
    const { server, read } = createReader({ supportsRanges: false })
    server.intercept = () => new Response(null, { status: 503 })
    const errors = await Promise.all([0, 300].map((offset) => captureError(read(createRange("a", offset)))))
    expect(errors).toMatchObject([{ kind: "server" }, { kind: "server" }])
    expect(server.requests).toHaveLength(1)
  })

  test("a file above maxFileBytes is rejected", async () => {
    const { reader, read } = createReader({ supportsRanges: false })
    const error = await captureError(read({ ...createRange("a"), maxFileBytes: FILE_BYTES - 1 }))
    expect(error).toMatchObject({ kind: "format", message: expect.stringContaining("expected at most 999 bytes") })
    expect(reader.memoryBytes).toBe(0)
  })
})

describe("reportOutcome", () => {
  test("three corrupt ranges without a valid one switch every file to entire downloads", async () => {
    const { readAndReport } = createReader()
    for (const file of ["a", "b", "a"]) expect((await readAndReport(file, "corrupt")).range).toBeDefined()
    expect(await readAndReport("c", "complete")).toMatchObject({ range: undefined, init: { cache: "default" } })
    expect(console.warn).toHaveBeenCalledExactlyOnceWith(expect.stringContaining("wrong or short ranges"))
  })

  test("after a valid range, only a file with three consecutive corrupt responses is switched", async () => {
    const { readAndReport } = createReader()
    for (const outcome of ["corrupt", "corrupt", "complete", "corrupt", "corrupt", "corrupt"])
      expect((await readAndReport("a", outcome)).range).toBeDefined()
    expect((await readAndReport("a", "complete")).range).toBeUndefined()
    expect((await readAndReport("b", "complete")).range).toBeDefined()
  })

  test("a corrupt entire file is evicted and reloaded without the browser's cache", async () => {
    const { reader, readAndReport } = createReader()
    for (let count = 0; count < 4; count++) await readAndReport("a", "corrupt")
    expect(reader.memoryBytes).toBe(0)
    expect(await readAndReport("a", "complete")).toMatchObject({ range: undefined, init: { cache: "reload" } })
  })

  test("inconclusive outcomes do not count", async () => {
    const { readAndReport } = createReader()
    for (let count = 0; count < 3; count++) await readAndReport("a", "inconclusive")
    expect((await readAndReport("b", "complete")).range).toBeDefined()
  })

  const isPartialRange = ({ range }) => !!range && !range.startsWith("bytes=0-")
  test.each([
    ["only partial ranges fail, as with compression", isPartialRange, true, undefined],
    ["no request with a Range header has ever succeeded", ({ range }) => range, false, undefined],
    ["every request fails", () => true, true, "bytes=10-259"],
    ["every binary file fails", ({ file }) => file !== "manifest.json", true, "bytes=10-259"],
    ["every range fails after one has succeeded", ({ range }) => range, true, "bytes=10-259"],
    ["the failure has ended", () => false, true, "bytes=10-259"],
  ])("network errors turn ranges off only if the range is the cause: %s", async (_, fails, supportsRanges, range) => {
    const { server, reader, readAndReport } = createReader({ supportsRanges })
    server.intercept = (request) => {
      if (fails(request)) throw new TypeError("Failed to fetch")
    }
    for (let count = 0; count < 3; count++) {
      reader.reportOutcome(createRange("a"), "network-error")
      await flushPromises()
    }
    server.intercept = () => undefined
    expect((await readAndReport("b", "complete")).range).toBe(range)
  })

  test("simultaneous network errors share one probe", async () => {
    const { server, reader } = createReader()
    for (const file of ["a", "b", "c"]) reader.reportOutcome(createRange(file), "network-error")
    await flushPromises()
    expect(server.requests).toMatchObject([{ file: "a", range: "bytes=10-259" }])
  })
})

describe("an error response without CORS headers", () => {
  /** Fails the first `count` CORS requests in the way that a browser does. */
  function createFiles(count) {
    const server = new MockServer(FILES)
    server.intercept = ({ init }) => {
      if (init.mode === "no-cors") return { type: "opaque" }
      if (count-- > 0) throw new TypeError("Failed to fetch")
    }
    return new BuildFiles("/build", server.fetch)
  }
  const fetchHead = (files) => files.fetchHead("a", NEVER_ABORTED, async (bytes) => bytes)
  const fetchFile = (files) => files.fetchFile("a", { signal: NEVER_ABORTED, parse: (bytes) => bytes })

  test.each([
    ["the head file gets all five attempts", fetchHead, 4, undefined],
    ["the head file fails with a CORS error after the last attempt", fetchHead, 5, "cors"],
    ["a later file fails with a transient error", fetchFile, 5, "network"],
  ])("%s", async (_, startFetch, failureCount, expectedKind) => {
    const error = captureError(startFetch(createFiles(failureCount)))
    await vi.runAllTimersAsync()
    expect((await error)?.kind).toBe(expectedKind)
  })
})

describe("errors", () => {
  test.each([
    [403, "refused"],
    [404, "refused"],
    [408, "server"],
    [416, "damaged"],
    [429, "server"],
    [500, "server"],
  ])("status %i has the kind %s", async (status, kind) => {
    const { server, files, read } = createReader()
    server.intercept = () => new Response(null, { status })
    const error = await captureError(read(createRange("a")))
    expect(error).toMatchObject({ kind, status, url: "/build/a" })
    expect(error.message).not.toContain("secret")
    expect(files.counters).toMatchObject({ failures: 1, completed: 0, inFlight: 0 })
  })

  test.each([
    ["2", 2000],
    ["3600", 60_000],
    ["Thu, 01 Jan 1970 00:00:05 GMT", 5000],
    ["Wed, 31 Dec 1969 23:59:55 GMT", 0],
    ["invalid", 0],
  ])("Retry-After %s is %i ms", async (value, retryAfterMs) => {
    vi.setSystemTime(0)
    const { server, read } = createReader()
    server.intercept = () => new Response(null, { status: 503, headers: { "retry-after": value } })
    expect(await captureError(read(createRange("a")))).toMatchObject({ retryAfterMs })
  })

  test("an abort rejects even if fetch ignores the signal", async () => {
    const { server, files, read } = createReader()
    server.intercept = () => new Promise(() => {})
    const controller = new AbortController()
    const error = captureError(read(createRange("a"), controller.signal))
    controller.abort("reason")
    expect(await error).toBe("reason")
    expect(files.counters).toMatchObject({ aborted: 1, failures: 0, inFlight: 0 })
    expect(vi.getTimerCount()).toBe(0)
  })

  test("the stall timeout starts at 4 seconds and doubles up to a minute", async () => {
    const { server, read } = createReader()
    server.intercept = () => new Promise(() => {})
    for (const expectedSeconds of [4, 8, 16, 32, 60, 60]) {
      const startMs = Date.now()
      const error = captureError(read(createRange("a")))
      await vi.runAllTimersAsync()
      expect(await error).toMatchObject({ kind: "timeout" })
      expect(Date.now() - startMs).toBe(expectedSeconds * 1000)
    }
  })

  test("a stalled request waits a minute while other requests receive data", async () => {
    const { server, files, read } = createReader()
    server.intercept = ({ file }) => (file === "a" ? new Promise(() => {}) : undefined)
    const error = captureError(read(createRange("a")))
    for (let second = 0; second < 60; second++) {
      expect(files.counters.failures).toBe(0)
      await read(createRange("b"))
      await vi.advanceTimersByTimeAsync(1000)
    }
    expect(await error).toMatchObject({ kind: "timeout" })
  })
})
