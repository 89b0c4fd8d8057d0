// Network failures. Each run must end at the reference cut, with no cracks in any frame and no action by the caller.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { buildKnot } from "./support/models.js"
import { getReferenceCut, streamWithoutCracks } from "./support/streams.js"
import { openTestScene } from "./support/test-scene.js"
import { isRangeRequest } from "./support/test-server.js"

async function readRequestedRange({ url, headers }) {
  const [first = 0, last = 1e7] = headers.range?.match(/\d+/g).map(Number) ?? []
  return readFileSync(join(await buildKnot(), "built", url.split("/").at(-1))).subarray(first, last + 1)
}

const getSuccessHeaders = (request, body) => [request.headers.range ? 206 : 200, { "content-length": body.length }]

/** Each entry is the expected error kind, and a handler that causes it. */
const failureModes = [
  ["server", (_, response) => response.writeHead(503).end()],
  ["server", (_, response) => response.writeHead(429, { "retry-after": 1 }).end()],
  [
    "network",
    (request, response, body) =>
      response.writeHead(...getSuccessHeaders(request, body)).write(body.subarray(0, 9), () => response.destroy()),
  ],
  [
    "damaged",
    (request, response, body) =>
      response.writeHead(...getSuccessHeaders(request, body)).end(body.map((byte, i) => (i === 0 ? byte ^ 4 : byte))),
  ],
  [
    "timeout",
    (request, response, body) => response.writeHead(...getSuccessHeaders(request, body)).write(body.subarray(0, 9)),
  ],
]

async function openSceneWithNetworkErrors(options) {
  const opened = await openTestScene(options)
  opened.allowMessages(/Failed to load resource/, /Theia: request failed/)
  return opened
}

const listErrorCauses = (testScene) => testScene.evaluate((testScene) => testScene.errors.map(({ cause }) => cause))

test("a tenth of the responses fail in five ways, and then the network is offline for ten seconds, and streaming recovers", async () => {
  const { testScene, server, page, consoleMessages } = await openSceneWithNetworkErrors()
  let [count, failureCount] = [0, 0]
  server.intercept = async (request, response) => {
    if (!isRangeRequest(request) || count++ % 10 > 0) return
    failureModes[failureCount++ % failureModes.length][1](request, response, await readRequestedRange(request))
  }
  const streaming = streamWithoutCracks(testScene, undefined, { scheduler: { coalesceGap: 0, maxBatchBytes: 1500 } })
  await expect.poll(() => failureCount).toBeGreaterThan(failureModes.length)
  await expect.poll(() => listErrorCauses(testScene)).toContain("timeout")
  expect(await streaming).toEqual(await getReferenceCut())
  expect(new Set(await listErrorCauses(testScene))).toEqual(new Set(failureModes.map(([cause]) => cause)))

  server.intercept = () => {}
  await page.context().setOffline(true)
  const { stats } = await testScene.evaluate(async (testScene) => {
    const before = testScene.mesh.stats.network.requests
    testScene.setCamera("behind")
    testScene.recovery = testScene.renderUntilSettled()
    await testScene.sleep(10_000)
    return { stats: { attemptCount: testScene.mesh.stats.network.requests - before } }
  })
  await page.context().setOffline(false)
  // The limit allows one burst at full concurrency, and then single probes with backoff.
  expect(stats.attemptCount).toBeLessThan(48 + 15)
  expect(
    await testScene.evaluate((testScene) => testScene.recovery.then(() => testScene.mesh.stats.network.queued)),
  ).toBe(0)
  expect(consoleMessages.filter((text) => text.includes("Theia: request failed"))).toHaveLength(1)
})

test.each(failureModes)(
  "the manifest and the head are fetched again after an error of kind %s (%#)",
  async (_, sendFailure) => {
    const { testScene, server } = await openSceneWithNetworkErrors()
    const requestedUrls = new Set()
    server.intercept = async (request, response) => {
      if (isRangeRequest(request) || requestedUrls.has(request.url)) return
      requestedUrls.add(request.url)
      sendFailure(request, response, await readRequestedRange(request))
    }
    expect(await streamWithoutCracks(testScene)).toEqual(await getReferenceCut())
  },
)

test("nothing is requested until Retry-After has passed", async () => {
  const { testScene, server } = await openSceneWithNetworkErrors()
  const times = []
  server.intercept = (request, response) => {
    if (isRangeRequest(request) && times.push(performance.now()) === 1)
      response.writeHead(429, { "retry-after": 1 }).end()
  }
  await testScene.evaluate((testScene) => testScene.loadAndSettle({ scheduler: { concurrency: 1 } }, ["overview"]))
  expect(times[1] - times[0]).toBeGreaterThan(990)
})

test.each([
  ["a pool", true],
  ["a server that ignores Range", false],
])("Retry-After is respected with %s", async (_, hasPool) => {
  const { testScene, server, allowMessages } = await openSceneWithNetworkErrors()
  allowMessages(/ignores Range/)
  server.intercept = (request, response) => {
    if (isRangeRequest(request)) response.writeHead(429, { "retry-after": 30 }).end()
    else if (!hasPool) request.headers = {}
  }
  await testScene.evaluate(async (testScene, hasPool) => {
    const pool = hasPool ? new testScene.theia.FetchPool({ concurrency: 2 }) : undefined
    await testScene.load({ pool, pixelError: 0.05, scheduler: { maxBatchBytes: 0 } })
    await testScene.runFrames(30, () => testScene.renderWithoutDraws())
  }, hasPool)
  expect(server.log.filter(isRangeRequest).length).toBeLessThan(4)
})

test("an abort does not wait for Retry-After", async () => {
  const { testScene, server } = await openSceneWithNetworkErrors()
  server.intercept = (_, response) => response.writeHead(503, { "retry-after": 60 }).end()
  const loading = testScene.evaluate((testScene) =>
    Promise.race([
      testScene.load({ signal: AbortSignal.timeout(500) }).catch(({ name }) => name),
      testScene.sleep(30_000),
    ]),
  )
  expect(await loading).toBe("TimeoutError")
})

test("pages that failed with 403 are requested again when the view next changes", async () => {
  const { testScene, server } = await openSceneWithNetworkErrors()
  server.failRequests(Infinity, 403)
  await expect(testScene.evaluate((testScene) => testScene.loadAndSettle({}))).rejects.toThrow("403")
  server.intercept = () => {}
  await sleep(2100)
  const stats = await testScene.evaluate(
    (testScene) =>
      Object.assign(testScene.mesh, { pixelError: 1.4 }) &&
      testScene.renderUntilSettled().then(() => testScene.mesh.stats),
  )
  expect(stats.residentPages).toBeGreaterThanOrEqual(stats.wantedPages)
})

test.each([403, 404])("a range that fails with %i is not retried, and the rest still refines", async (status) => {
  const { testScene, server } = await openSceneWithNetworkErrors({ models: { model: await buildKnot(12_000) } })
  // The last requests are for the finest level, on which no other page depends.
  const options = { pixelError: 0.05, occlusionCull: false, scheduler: { maxBatchBytes: 0 } }
  const complete = await testScene.evaluate((testScene, options) => testScene.loadAndSettle(options), options)
  const { range } = server.log.at(-1).headers
  server.failRequests(Infinity, status, (request) => request.headers.range === range)
  const { kind, stats } = await testScene.evaluate(async (testScene, options) => {
    const { kind } = await testScene.loadAndSettle(options).catch((error) => error)
    return { kind, stats: testScene.mesh.stats }
  }, options)
  await sleep(600)
  expect([kind, server.log.filter(({ headers }) => headers.range === range).length]).toEqual(["refused", 3])
  expect(stats.drawnTriangles).toBeGreaterThan(0.9 * complete.drawnTriangles)
})

test.each(["throw new Error()", "close()"])("a worker that dies by %s loses no page", async (death) => {
  const { testScene, server, page } = await openTestScene()
  const { release } = server.holdResponses()
  const streaming = streamWithoutCracks(testScene, undefined, { decodeWorkers: 1 })
  await expect.poll(() => page.workers()).toHaveLength(1)
  await page.workers()[0].evaluate(`onmessage = () => { ${death} }`)
  release()
  expect(await streaming).toEqual(await getReferenceCut())
})
