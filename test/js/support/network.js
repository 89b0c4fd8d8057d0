// A mock server and other helpers for testing js/net without sockets. They work with fake timers.
import { vi } from "vitest"

export const NEVER_ABORTED = new AbortController().signal

/** Returns a seeded generator of numbers in [0, 1). It is a 32-bit linear congruential generator. */
export function createRandom(seed) {
  let state = Math.imul(seed, 0x9e3779b1)
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return state / 2 ** 32
  }
}

export function createRandomBytes(length, seed) {
  const random = createRandom(seed)
  return Uint8Array.from({ length }, () => random() * 256)
}

/** Runs pending promise callbacks without advancing the fake clock. */
export const flushPromises = () => vi.advanceTimersByTimeAsync(0)

/** Resolves to the reason for which `promise` rejects, or to undefined. The rejection is handled immediately. */
export function captureError(promise) {
  return promise.then(
    () => undefined,
    (error) => error,
  )
}

/** Returns a response whose body arrives in chunks of `chunkBytes`. */
export function createChunkedResponse(bytes, status, chunkBytes = 100) {
  const body = new ReadableStream({
    start(controller) {
      for (let offset = 0; offset < bytes.length; offset += chunkBytes)
        controller.enqueue(bytes.slice(offset, offset + chunkBytes))
      controller.close()
    },
  })
  return new Response(body, { status })
}

/** Serves `files`, an object of byte arrays by name, through its `fetch` method. */
export class MockServer {
  /** `{ url, file, range, init }` for each request. */
  requests = []
  supportsRanges = true
  /** Receives each request. It may throw, or return or resolve to a response that replaces the default one. */
  intercept = () => undefined

  constructor(files) {
    this.files = files
  }

  fetch = async (url, init = {}) => {
    const request = { url, file: url.split("?")[0].split("/").at(-1), range: init.headers?.Range, init }
    this.requests.push(request)
    return (await this.intercept(request)) ?? this.#respond(request)
  }

  #respond({ file, range }) {
    const bytes = this.files[file]
    if (!bytes) return new Response(null, { status: 404 })
    if (!range || !this.supportsRanges) return createChunkedResponse(bytes, 200)
    const [first, last = bytes.length - 1] = range.match(/\d+/g).map(Number)
    return createChunkedResponse(bytes.subarray(first, last + 1), 206)
  }
}
