// The interface of ClusteredMesh, on a real WebGL context.
import { describe, expect, test } from "vitest"
import { openTestScene, threeVersions } from "./support/test-scene.js"

/** Streams a close view, and describes its final state. */
async function settleCloseView(testScene, options) {
  const mesh = await testScene.load(options)
  testScene.setCamera("close")
  await testScene.renderUntilSettled()
  return {
    stats: mesh.stats,
    drawn: testScene.captureTriangles().length / 9,
    image: testScene.captureImage().data.join(),
  }
}

describe.each(threeVersions)("on %s", (three) => {
  test("stats agree with what the GPU draws and the server sends, and nothing fails", async () => {
    const { testScene, server } = await openTestScene({ three })
    const { stats, drawn } = await testScene.evaluate(settleCloseView)
    const ranges = server.log.slice(2)
    expect(stats).toMatchObject({ drawnTriangles: drawn, totalTriangles: 60_024, decoding: 0, landingQueue: 0 })
    expect(stats.network).toEqual({
      queued: 0,
      inFlight: 0,
      completed: ranges.length,
      requests: ranges.length,
      aborted: 0,
      failures: 0,
      bytes: ranges.reduce((sum, { bytes }) => sum + bytes, 0),
    })
    expect(stats.perLevel.reduce((sum, clusters) => sum + clusters)).toBe(stats.drawnClusters)
    expect(stats.residentPages).toBeGreaterThanOrEqual(stats.wantedPages)
    expect(stats.memoryBytes).toBeGreaterThan(12 * drawn)
    for (const name of ["wantedPages", "culledClusters", "backfaceCulled", "occlusionCulled"])
      expect(stats[name], name).toBeGreaterThan(0)
  })

  test("a frozen cut stays and fetches nothing while the camera moves, and follows it once unfrozen", async () => {
    const { testScene, server } = await openTestScene({ three })
    await testScene.evaluate((testScene) => testScene.load().then(() => testScene.renderUntilSettled()))
    const requests = server.log.length
    const isKept = await testScene.evaluate(async (testScene) => {
      const before = testScene.captureTriangles().join()
      testScene.mesh.frozen = true
      testScene.setCamera("behind")
      await testScene.renderUntilSettled()
      return testScene.captureTriangles().join() === before
    })
    expect([isKept, server.log.length]).toEqual([true, requests])

    const [frozen, unfrozen] = await testScene.evaluate(async (testScene) => {
      await testScene.loadSource()
      const frozen = testScene.compareWithSource()
      testScene.mesh.frozen = false
      await testScene.renderUntilSettled()
      return [frozen, testScene.compareWithSource()]
    })
    expect(unfrozen.psnr).toBeGreaterThan(frozen.psnr + 3)
  })

  test("dispose aborts the requests, ends the workers and frees every buffer, and the mesh then draws nothing", async () => {
    const { testScene, server, page } = await openTestScene({ three })
    const before = await testScene.evaluate((testScene) => testScene.gl.objects)
    await testScene.evaluate(async (testScene) => {
      await testScene.load({ decodeWorkers: 2 })
      await testScene.renderUntilSettled()
      testScene.mesh.debugColour = 1
      testScene.render()
    })
    const { waiting } = server.holdResponses()
    await testScene.evaluate(async (testScene) => {
      testScene.setCamera("close")
      await testScene.runFrames(2, () => testScene.renderWithoutDraws())
    })
    await expect.poll(() => waiting.length).toBeGreaterThan(0)
    expect(page.workers()).toHaveLength(2)

    const { objects, drawn } = await testScene.evaluate((testScene) => {
      testScene.mesh.dispose(testScene.renderer)
      testScene.mesh.dispose(testScene.renderer)
      return { drawn: testScene.captureTriangles().length, objects: testScene.gl.objects }
    })
    expect(drawn).toBe(0)
    expect(objects.Buffer).toBe(before.Buffer)
    await expect.poll(() => server.log.filter(({ aborted }) => aborted).length).toBeGreaterThanOrEqual(waiting.length)
    await expect.poll(() => page.workers()).toEqual([])
  })

  test("the fetch option makes every request", async () => {
    const { testScene, server } = await openTestScene({ three })
    await testScene.evaluate(async (testScene) => {
      const signed = (url, init) => {
        const headers = new Headers(init?.headers)
        headers.set("x-signature", "yes")
        return fetch(url, { ...init, headers })
      }
      await testScene.load({ fetch: signed })
      await testScene.renderUntilSettled()
    })
    expect(server.log.length).toBeGreaterThan(2)
    expect(server.log.filter(({ headers }) => headers["x-signature"] !== "yes")).toEqual([])
  })

  test("workers and inline decoding end at the same image", async () => {
    const [withWorkers, inline] = [await openTestScene({ three }), await openTestScene({ three })]
    const results = [
      await withWorkers.testScene.evaluate(settleCloseView, { decodeWorkers: 2 }),
      await inline.testScene.evaluate(settleCloseView, { decodeWorkers: 0 }),
    ]
    expect([withWorkers.page.workers().length, inline.page.workers().length]).toEqual([2, 0])
    expect(results.map(({ stats }) => stats.decodeWorkers)).toEqual([2, 0])
    expect(results[0].drawn).toBeGreaterThan(5000)
    expect(results[0].image === results[1].image).toBe(true)
  })
})

test("pages are decoded inline under a security policy that forbids workers", async () => {
  const { testScene, allowMessages } = await openTestScene({
    pageHeaders: { "content-security-policy": "worker-src 'none'" },
  })
  allowMessages(/Content Security Policy/)
  const { stats } = await testScene.evaluate(settleCloseView, { decodeWorkers: 2 })
  expect(stats).toMatchObject({ decodeWorkers: 0, network: { failures: 0 } })
  expect(stats.drawnTriangles).toBeGreaterThan(5000)
})
