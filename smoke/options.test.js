// Each option of ClusteredMesh, by its effect.
import { describe, expect, test } from "vitest"
import { buildBoulder } from "./support/models.js"
import { openTestScene, threeVersions } from "./support/test-scene.js"
import { isRangeRequest } from "./support/test-server.js"

/** Resolves to the stats of a settled close view for each of `optionSets`. */
async function settleWithOptions(...optionSets) {
  const { testScene } = await openTestScene()
  return testScene.evaluate(async (testScene, optionSets) => {
    const results = []
    for (const options of optionSets) results.push(await testScene.loadAndSettle(options))
    return results
  }, optionSets)
}

test("stats has exactly the documented fields", async () => {
  const [stats] = await settleWithOptions({
    slots: 900,
    pixelError: 2,
    detailCap: 1,
    cullMode: "hide",
    decodeWorkers: 1,
  })
  const names = `drawnClusters drawnTriangles totalTriangles perLevel culledClusters backfaceCulled occlusionCulled
    residentPages slots wantedPages dropped pixelError detailCap errorScale memoryBytes drawRanges drawMode cullMode
    multiDrawExtension indexRebuilds landingQueue decoding decodeWorkers network occlusionRebuilds`
  expect(Object.keys(stats).sort()).toEqual(names.split(/\s+/).sort())
  expect(stats).toMatchObject({ slots: 900, pixelError: 2, detailCap: 1, cullMode: "hide", drawMode: "compact" })
  expect(stats).toMatchObject({ errorScale: 1, dropped: 0, multiDrawExtension: true, decodeWorkers: 1 })
})

test("fields take effect in the next frame, and a lifted detailCap draws resident pages at once", async () => {
  const { testScene } = await openTestScene()
  const drawn = await testScene.evaluate(async (testScene) => {
    await testScene.loadAndSettle({ pixelError: 0.3, occlusionCull: false, backfaceCull: false })
    const changes = [
      {},
      { detailCap: 2 },
      { detailCap: 0 },
      { pixelError: 6 },
      { pixelError: 0.3, budget: false, errorScale: 20 },
      { budget: true, backfaceCull: true },
      { backfaceMargin: 0.6 },
      { occlusionCull: true },
      { cullMode: "hide" },
      { occlusionBias: 0.9 },
    ]
    return changes.map((change) => Object.assign(testScene.mesh, change) && testScene.captureTriangles().length)
  })
  const [fine, capped, lifted, coarse, scaled, culled, margined, occluded, hidden, biased] = drawn
  expect(capped).toBeLessThan(fine / 2)
  expect([lifted, scaled]).toEqual([fine, coarse])
  expect(coarse).toBeLessThan(fine / 3)
  expect([culled < margined, margined <= fine]).toEqual([true, true])
  expect([occluded < margined, hidden < occluded, biased > occluded]).toEqual([true, true, true])
})

test("detailCap also prevents the finest levels from being fetched", async () => {
  const [uncapped, capped] = await settleWithOptions({ pixelError: 0.3 }, { pixelError: 0.3, detailCap: 2 })
  expect(capped.perLevel.slice(0, 2)).toEqual([0, 0])
  expect(capped.network.bytes).toBeLessThan(uncapped.network.bytes / 2)
})

describe("too few slots", () => {
  const options = { pixelError: 0.5, occlusionCull: false, slots: 80 }

  test("give the cut of one larger error, the same cut on returning to the view, and then no more requests", async () => {
    const { testScene, server } = await openTestScene()
    const { first, again, equivalent } = await testScene.evaluate(async (testScene, options) => {
      const first = await testScene.loadAndSettle(options)
      const equivalent = await testScene.loadAndSettle({
        ...options,
        slots: undefined,
        pixelError: 0.521 * first.errorScale,
      })
      return {
        first,
        equivalent,
        again: await testScene.loadAndSettle(options, ["close", "behind", "overview", "close"]),
      }
    }, options)
    expect(first.errorScale).toBeGreaterThan(2)
    expect(first.residentPages).toBeLessThanOrEqual(80)
    expect(first.dropped).toBeGreaterThan(80)
    expect(first.drawnTriangles / equivalent.drawnTriangles).toBeCloseTo(1, 1)
    expect([again.perLevel, again.errorScale]).toEqual([first.perLevel, first.errorScale])
    const requests = server.log.length
    await testScene.evaluate((testScene) => testScene.runFrames(40, () => testScene.renderWithoutDraws()))
    expect(server.log.length).toBe(requests)
  })

  test("are all filled with budget off, which leaves errorScale alone", async () => {
    const [stats] = await settleWithOptions({ ...options, budget: false })
    expect(stats).toMatchObject({ errorScale: 1, residentPages: 80 })
    expect(stats.dropped).toBe(stats.wantedPages - 80)
  })

  test("favor the center of the screen with centreBias", async () => {
    const { testScene } = await openTestScene()
    const [unbiased, biased] = await testScene.evaluate(async (testScene, options) => {
      const fractions = []
      for (const centreBias of [0, 20]) {
        await testScene.loadAndSettle({ ...options, centreBias }, [[0, 0, 5, 0, 0, 0]])
        const corners = testScene.captureTriangles()
        let central = 0
        for (let i = 0; i < corners.length; i += 9)
          central +=
            new testScene.THREE.Vector3().fromArray(corners, i).project(testScene.camera).setZ(0).length() < 0.5
        fractions.push((9 * central) / corners.length)
      }
      return fractions
    }, options)
    expect(biased).toBeGreaterThan(unbiased * 1.15)
  })

  test("keep the pages of the last view for protectMs", async () => {
    const { testScene } = await openTestScene()
    const [guarded, after] = await testScene.evaluate(async (testScene, options) => {
      await testScene.loadAndSettle(options)
      testScene.mesh.protectMs = 1e9
      testScene.setCamera("behind")
      while (!testScene.mesh.stats.landingQueue) await testScene.runFrames(1, () => testScene.renderWithoutDraws())
      await testScene.runFrames(30, () => testScene.renderWithoutDraws())
      const guarded = testScene.mesh.stats
      testScene.mesh.protectMs = 0
      await testScene.renderUntilSettled()
      return [guarded, testScene.mesh.stats]
    }, options)
    expect([guarded.landingQueue > 0, after.landingQueue]).toEqual([true, 0])
    expect(after.drawnTriangles).toBeGreaterThan(guarded.drawnTriangles)
  })
})

describe("occlusion", () => {
  test.each(["refine", "hide"])(
    "in mode %s saves 30% of the bytes where the far side fills half of the view",
    async (cullMode) => {
      const { testScene } = await openTestScene({ models: { model: await buildBoulder() } })
      const { bytes, psnr } = await testScene.evaluate(async (testScene, cullMode) => {
        const [bytes, images] = [[], []]
        for (const occlusionCull of [true, false]) {
          bytes.push(
            (await testScene.loadAndSettle({ pixelError: 0.3, cullMode, occlusionCull }, [[1, 1, 3.3, 0, 0, 0]]))
              .network.bytes,
          )
          images.push(testScene.captureImage())
        }
        return { bytes, psnr: testScene.compareImages(...images).psnr }
      }, cullMode)
      expect(bytes[0]).toBeLessThan(0.7 * bytes[1])
      expect(psnr).toBeGreaterThan(60)
    },
  )

  test.each(["refine", "hide"])("in mode %s does not change the image during a fast turn", async (cullMode) => {
    const { testScene } = await openTestScene()
    const psnrs = await testScene.evaluate(async (testScene, cullMode) => {
      await testScene.loadAndSettle({ pixelError: 0.3, cullMode })
      await testScene.mesh.toGeometry({ error: 0 })
      const plain = Object.assign(testScene.mesh.clone(), { occlusionCull: false, visible: false })
      testScene.scene.add(plain)
      return testScene.runFrames(12, (frame) => {
        const angle = 0.04 * frame ** 2
        testScene.setCamera([3.5 * Math.sin(angle), 0.3 * frame - 2, 3.5 * Math.cos(angle), 0, 0, 0])
        const culled = testScene.captureImage()
        ;[testScene.mesh.visible, plain.visible] = [false, true]
        const { psnr } = testScene.compareImages(culled, testScene.captureImage())
        ;[testScene.mesh.visible, plain.visible] = [true, false]
        return psnr
      })
    }, cullMode)
    expect(Math.min(...psnrs)).toBeGreaterThan(45)
  })

  test("redraws its buffer at occlusionInterval while the camera moves, never while it is still, and always with sync", async () => {
    const { testScene } = await openTestScene()
    const rebuildCounts = await testScene.evaluate(async (testScene) => {
      await testScene.loadAndSettle({ pixelError: 20 }, ["overview"])
      const rebuildCounts = []
      const runs = [
        [{ occlusionInterval: 2 }, 1e-4],
        [{ occlusionInterval: 10 }, 1e-4],
        [{}, 0],
        [{ occlusion: { sync: true } }, 0],
      ]
      for (const [settings, step] of runs) {
        Object.assign(testScene.mesh, settings)
        await testScene.renderUntilSettled()
        const before = testScene.mesh.stats.occlusionRebuilds
        for (let frame = 0; frame < 20; frame++) {
          testScene.camera.position.x += step
          testScene.renderWithoutDraws()
        }
        rebuildCounts.push(testScene.mesh.stats.occlusionRebuilds - before)
      }
      return rebuildCounts
    })
    expect(rebuildCounts).toEqual([10, 2, 0, 20])
  })

  test("culls less on a coarser grid", async () => {
    const grids = [
      { scale: 1, cell: 1 },
      { scale: 1, cell: 32 },
      { scale: 16, cell: 1 },
    ]
    const [fine, ...coarse] = await settleWithOptions(...grids.map((occlusion) => ({ pixelError: 0.3, occlusion })))
    for (const stats of coarse) expect(stats.wantedPages).toBeGreaterThan(fine.wantedPages)
  })
})

describe.each(threeVersions)("drawMode ranges on %s", (three) => {
  test("draws the same image, uploads nothing for a new cut of the same pages, and falls back", async () => {
    const { testScene } = await openTestScene({ three })
    const result = await testScene.evaluate(async (testScene) => {
      await testScene.loadAndSettle({ slots: 200 }, ["behind", "close"])
      const compact = testScene.captureImage()
      const { drawMode } = await testScene.loadAndSettle({ slots: 200, drawMode: "ranges" }, ["behind", "close"])
      const { psnr } = testScene.compareImages(testScene.captureImage(), compact)
      testScene.mesh.backfaceCull = false
      const [drawn, calls] = [testScene.captureTriangles().length, testScene.gl.uploads.calls]
      testScene.mesh.backfaceCull = true
      const isCheap = testScene.captureTriangles().length < drawn && testScene.gl.uploads.calls === calls

      const gl = testScene.renderer.getContext()
      const { getExtension } = gl
      gl.getExtension = (name) => (name === "WEBGL_multi_draw" ? null : getExtension.call(gl, name))
      const without = await testScene.loadAndSettle({ slots: 200, drawMode: "ranges" })
      return {
        drawMode,
        psnr,
        isCheap,
        without,
        fallback: testScene.compareImages(testScene.captureImage(), compact).psnr,
      }
    })
    expect(result).toMatchObject({ drawMode: "ranges", isCheap: true, psnr: Infinity, fallback: Infinity })
    expect(result.without).toMatchObject({ drawMode: "compact", multiDrawExtension: false })
  })
})

describe("the scheduler", () => {
  const getRangeLength = ({ headers }) => headers.range.match(/\d+/g).reduce((first, last) => last - first + 1)

  test("trades bytes for requests by coalesceGap, up to maxBatchBytes", async () => {
    const options = (scheduler) => ({ occlusionCull: false, scheduler })
    const [tight, loose] = await settleWithOptions(options({ coalesceGap: 0 }), options({ coalesceGap: 1e6 }))
    expect(loose.network.requests).toBeLessThan(tight.network.requests / 2)
    expect(loose.network.bytes).toBeGreaterThan(tight.network.bytes)
    const { testScene, server } = await openTestScene()
    await testScene.evaluate((testScene) =>
      testScene.loadAndSettle({ pixelError: 0.3, scheduler: { coalesceGap: 1e6, maxBatchBytes: 20_000 } }),
    )
    const longest = Math.max(...server.log.filter(isRangeRequest).map(getRangeLength))
    expect([longest > 10_000, longest <= 20_000]).toEqual([true, true])
  })

  /** Requests a close view that gets no response, and then turns the camera away for ten frames. */
  async function requestThenTurnAway(scheduler) {
    const { testScene, server } = await openTestScene()
    await testScene.evaluate(
      (testScene, scheduler) => testScene.loadAndSettle({ scheduler: { coalesceGap: 0, ...scheduler } }, ["overview"]),
      scheduler,
    )
    server.holdResponses()
    return testScene.evaluate(async (testScene) => {
      testScene.setCamera("close")
      await testScene.runFrames(5, () => testScene.renderWithoutDraws())
      const { inFlight } = testScene.mesh.stats.network
      testScene.setCamera([0, 0, 9, 0, 0, 20])
      await testScene.runFrames(10, () => testScene.renderWithoutDraws())
      return { inFlight, aborted: testScene.mesh.stats.network.aborted }
    })
  }

  test("respects its concurrency limit, and aborts by graceMs and abortBelow", async () => {
    expect(await requestThenTurnAway({ concurrency: 3, graceMs: 0 })).toEqual({ inFlight: 3, aborted: 3 })
    expect(await requestThenTurnAway({ concurrency: 2, graceMs: 1e6 })).toEqual({ inFlight: 2, aborted: 0 })
    expect(await requestThenTurnAway({ concurrency: 2, graceMs: 0, abortBelow: 0 })).toEqual({
      inFlight: 2,
      aborted: 0,
    })
  })

  test.each([0, 1e6])(
    "with cooldownFrames %i requests pages that did not fit again immediately, or after the cooldown",
    async (cooldownFrames) => {
      const { testScene, server } = await openTestScene()
      const scheduler = { cooldownFrames, graceMs: 1e6 }
      await testScene.evaluate(
        (testScene, scheduler) => testScene.loadAndSettle({ pixelError: 0.3, slots: 150, scheduler }, ["behind"]),
        scheduler,
      )
      const { release } = server.holdResponses()
      const renderView = (testScene, view) =>
        testScene.runFrames(8, () => testScene.setCamera(view) ?? testScene.renderWithoutDraws())
      await testScene.evaluate(renderView, "close")
      await testScene.evaluate(renderView, "behind")
      release()
      const network = () =>
        testScene.evaluate((testScene) =>
          testScene.runFrames(8, () => testScene.renderWithoutDraws()).then(() => testScene.mesh.stats.network),
        )
      await expect.poll(network).toMatchObject({ inFlight: 0 })
      await testScene.evaluate(renderView, "close")
      await expect.poll(network).toMatchObject({ inFlight: 0 })
      expect((await network()).queued > 0).toBe(cooldownFrames > 0)
    },
  )
})

test("landingBudgetMs spreads a burst of pages over frames, with some in each", async () => {
  const { testScene } = await openTestScene()
  const frames = await testScene.evaluate(async (testScene) => {
    const frames = []
    for (const landingBudgetMs of [0, 1e4]) {
      await testScene.loadAndSettle({ landingBudgetMs, pixelError: 50, occlusionCull: false }, ["overview"])
      // Frames that keep the cut upload nothing, and prevent the mesh from uploading between frames.
      Object.assign(testScene.mesh, { pixelError: 0.01 }).update(testScene.camera, testScene.renderer)
      testScene.callsUpdate = testScene.mesh.autoUpdate = false
      const isArriving = ({ network, decoding }) => network.queued + network.inFlight + decoding > 0
      const { now } = performance
      performance.now = (
        (frozen) => () =>
          frozen
      )(performance.now())
      while (isArriving(testScene.mesh.stats)) await testScene.runFrames(1, () => testScene.renderWithoutDraws())
      performance.now = now
      testScene.callsUpdate = true
      let count = 0
      for (; testScene.mesh.stats.landingQueue > 0; count++) await testScene.renderWithoutDraws()
      frames.push(count)
    }
    return frames
  })
  expect(frames[0]).toBeGreaterThan(4)
  expect(frames[1]).toBe(1)
})

test("meshes share a PageDecoder, which outlives them, and keep decoding after it is disposed", async () => {
  const { testScene, page } = await openTestScene()
  const workers = await testScene.evaluate(async (testScene) => {
    testScene.decoder = new testScene.theia.PageDecoder({ workers: 3 })
    const stats = [
      await testScene.loadAndSettle({ decoder: testScene.decoder }),
      await testScene.loadAndSettle({ decoder: testScene.decoder }),
    ]
    return stats.map(({ decodeWorkers }) => decodeWorkers)
  })
  expect([...workers, page.workers().length]).toEqual([3, 3, 3])
  const stats = await testScene.evaluate(
    (testScene) => testScene.decoder.dispose() ?? testScene.loadAndSettle({ decoder: testScene.decoder }),
  )
  expect([stats.decodeWorkers, stats.drawnTriangles > 5000]).toEqual([0, true])
})
