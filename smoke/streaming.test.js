// A mesh's network requests and GPU uploads.
import { describe, expect, test } from "vitest"
import { buildKnot } from "./support/models.js"
import { openTestScene, threeVersions } from "./support/test-scene.js"

describe.each(threeVersions)("on %s", (three) => {
  test("a still camera uploads and fetches nothing", async () => {
    const { testScene, server } = await openTestScene({ three })
    const settled = await testScene.evaluate(async (testScene) => {
      await testScene.load()
      await testScene.renderUntilSettled()
      return testScene.gl.uploads
    })
    const requests = server.log.length
    const later = await testScene.evaluate((testScene) =>
      testScene.runFrames(40, () => testScene.renderWithoutDraws()).then(() => testScene.gl.uploads),
    )
    expect(settled.bytes).toBeGreaterThan(0)
    expect([later, server.log.length]).toEqual([settled, requests])
  })
})

test.each([5000, 60_000, 400_000])("%i triangles give a first image after two requests and 64 KB", async (size) => {
  const { testScene, server } = await openTestScene({ models: { model: await buildKnot(size) } })
  server.holdResponses()
  await testScene.evaluate((testScene) => testScene.load())
  const answered = [...server.log]
  const { holes, covered } = await testScene.evaluate(async (testScene) => {
    await testScene.loadSource()
    return testScene.compareWithSource({ margin: 5 })
  })
  expect(answered).toHaveLength(2)
  expect(answered[0].bytes + answered[1].bytes).toBeLessThan(64_000)
  expect(covered).toBeGreaterThan(0.2)
  expect(holes).toBe(0)
})

test("the cut does not oscillate while a jittering camera crosses its thresholds", async () => {
  const { testScene } = await openTestScene()
  const cuts = await testScene.evaluate(async (testScene) => {
    const mesh = await testScene.load({ backfaceCull: false, occlusionCull: false })
    await testScene.renderUntilSettled()
    const cuts = []
    // The camera starts with the entire mesh in view, moves to three times that distance and back, and jitters by 1%.
    for (const direction of [1, -1]) {
      cuts.push([])
      for (let frame = 0; frame < 400; frame++) {
        const drift = 3 ** (direction > 0 ? frame / 400 : 1 - frame / 400)
        testScene.setCamera([0, 0, 10 * drift * (frame % 2 ? 1.01 : 1), 0, 0, 0])
        testScene.renderWithoutDraws()
        const { drawnTriangles, wantedPages, residentPages } = mesh.stats
        if (wantedPages > residentPages) await testScene.renderUntilSettled()
        else if (drawnTriangles !== cuts.at(-1).at(-1)) cuts.at(-1).push(drawnTriangles)
      }
    }
    return cuts
  })
  const [outward, inward] = cuts
  expect(Math.min(outward.length, inward.length)).toBeGreaterThan(3)
  expect(outward).toEqual(outward.toSorted((a, b) => b - a))
  expect(inward).toEqual(inward.toSorted((a, b) => a - b))
})

test("requests for one file are sent concurrently", async () => {
  const { testScene, server } = await openTestScene()
  await testScene.evaluate((testScene) => testScene.load().then(() => testScene.renderUntilSettled()))
  const { waiting } = server.holdResponses()
  const inFlight = await testScene.evaluate(async (testScene) => {
    testScene.setCamera("close")
    await testScene.runFrames(10, () => testScene.renderWithoutDraws())
    return testScene.mesh.stats.network.inFlight
  })
  const connections = 6 // A browser's limit for one HTTP/1.1 server.
  expect(inFlight).toBeGreaterThanOrEqual(connections)
  // A browser's cache would delay a second request for the same URL, by up to 20 seconds.
  await expect.poll(() => waiting.length, { timeout: 15_000 }).toBe(connections)
})
