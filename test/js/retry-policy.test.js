import { afterEach, beforeEach, expect, test, vi } from "vitest"
import { RetryPolicy } from "../../js/net/retry-policy.ts"
import { StreamError } from "../../js/net/stream-error.ts"
import { captureError, createRandom, flushPromises, NEVER_ABORTED } from "./support/network.js"

const createError = (kind, details) => new StreamError(kind, "/build/a.bin", "failed.", details)
const NO_JITTER = { random: () => 0.5 }

beforeEach(() => vi.useFakeTimers({ now: 0 }))
afterEach(() => vi.useRealTimers())

test("the delay doubles with each failure up to maxDelayMs", () => {
  const policy = new RetryPolicy(NO_JITTER)
  const delays = [1, 2, 3, 8, 9, 5000].map((failureCount) => policy.getDelayMs(createError("server"), failureCount))
  expect(delays).toEqual([100, 200, 400, 12_800, 12_800, 12_800])
})

test("maxCorruptDelayMs limits only the delay after a corrupt response", () => {
  const policy = new RetryPolicy({ ...NO_JITTER, maxCorruptDelayMs: 400 })
  expect(policy.getDelayMs(createError("damaged"), 6)).toBe(400)
  expect(policy.getDelayMs(createError("timeout"), 6)).toBe(3200)
})

test("jitter spreads the delay from 0.5 to 1.5 times its mean", () => {
  const policy = new RetryPolicy({ random: createRandom(1) })
  const delays = Array.from({ length: 1000 }, () => policy.getDelayMs(createError("network"), 2))
  expect(Math.min(...delays)).toBeGreaterThanOrEqual(100)
  expect(Math.min(...delays)).toBeLessThan(105)
  expect(Math.max(...delays)).toBeGreaterThan(295)
  expect(Math.max(...delays)).toBeLessThan(300)
})

test("Retry-After replaces the delay, unless it is zero", () => {
  const policy = new RetryPolicy(NO_JITTER)
  expect(policy.getDelayMs(createError("server", { retryAfterMs: 30_000 }), 1)).toBe(30_000)
  expect(policy.getDelayMs(createError("server", { retryAfterMs: 0 }), 1)).toBe(100)
})

test("run returns the first successful result", async () => {
  const attempt = async (attemptNumber) => {
    if (attemptNumber < 3) throw createError("network")
    return attemptNumber
  }
  const result = new RetryPolicy(NO_JITTER).run(attempt, NEVER_ABORTED)
  await vi.runAllTimersAsync()
  expect(await result).toBe(3)
})

test.each(["network", "timeout", "server", "damaged"])("run makes five attempts after %s errors", async (kind) => {
  const attemptTimesMs = []
  const attempt = async () => {
    attemptTimesMs.push(Date.now())
    throw createError(kind)
  }
  const error = captureError(new RetryPolicy(NO_JITTER).run(attempt, NEVER_ABORTED))
  await vi.runAllTimersAsync()
  expect(await error).toMatchObject({ kind })
  expect(attemptTimesMs).toEqual([0, 100, 300, 700, 1500])
})

test.each([
  ["a refused request", createError("refused"), undefined],
  ["a format error", createError("format"), undefined],
  ["a CORS error", createError("cors"), undefined],
  ["an error of another class", new TypeError("bug"), undefined],
  ["an error that fails canRetry", createError("damaged"), () => false],
])("run does not retry %s", async (_, error, canRetry) => {
  const attempt = vi.fn().mockRejectedValue(error)
  await expect(new RetryPolicy().run(attempt, NEVER_ABORTED, canRetry)).rejects.toBe(error)
  expect(attempt).toHaveBeenCalledOnce()
})

test("an abort ends the delay, clears its timer and rejects with the reason", async () => {
  const controller = new AbortController()
  const attempt = vi.fn().mockRejectedValue(createError("server", { retryAfterMs: 60_000 }))
  const error = captureError(new RetryPolicy().run(attempt, controller.signal))
  await flushPromises()
  controller.abort("reason")
  expect(await error).toBe("reason")
  expect(attempt).toHaveBeenCalledOnce()
  expect(vi.getTimerCount()).toBe(0)
})
