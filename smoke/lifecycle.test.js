// Loading, events, the shared budget, disposal and a lost context.
import { describe, expect, test } from "vitest"
import { buildKnot } from "./support/models.js"
import { oldestAndNewestThree, openTestScene } from "./support/test-scene.js"
import { isRangeRequest } from "./support/test-server.js"

describe.each(oldestAndNewestThree)("on %s", (three) => {
  test("ClusteredMeshLoader uses its manager, path, headers and credentials", async () => {
    const { testScene, server, allowMessages } = await openTestScene({ three })
    allowMessages(/404/)
    const { calls, credentials, error } = await testScene.evaluate(async (testScene) => {
      const [calls, credentials] = [[], new Set()]
      const createRecorder = (name) => () => calls.push(name)
      const manager = new testScene.THREE.LoadingManager(createRecorder("load"), undefined, createRecorder("error"))
      manager.setURLModifier((url) => url.replace("/alias/", "/model/"))
      const loader = new testScene.theia.ClusteredMeshLoader(manager)
        .setPath("/alias/")
        .setRequestHeader({ "x-key": "1" })
      const recordingFetch = (url, init) => credentials.add(init.credentials) && fetch(url, init)
      loader.setWithCredentials(true).setOptions({ fetch: recordingFetch })
      testScene.scene.add(await loader.loadAsync("built"))
      await testScene.renderUntilSettled()
      const error = await loader.loadAsync("built/nothing").catch(({ kind, status }) => ({ kind, status }))
      await testScene.sleep(0)
      return { calls, credentials: [...credentials], error }
    })
    expect([calls, credentials, error]).toEqual([
      ["load", "error", "load"],
      ["include"],
      { kind: "refused", status: 404 },
    ])
    expect(server.log.filter(isRangeRequest).length).toBeGreaterThan(0)
    expect(server.log.filter(({ headers }) => headers["x-key"] !== "1")).toEqual([])
  })

  test("rendering only on change, or not at all, reaches the cut of rendering always", async () => {
    const { testScene, server } = await openTestScene({ three, callsUpdate: false })
    server.reorderResponses(60)
    const { always, onChange, never, events, later } = await testScene.evaluate(async (testScene) => {
      const summarizeCut = ({ perLevel, drawnTriangles }) => [perLevel, drawnTriangles]
      const always = summarizeCut(await testScene.loadAndSettle({ pixelError: 0.5 }))
      const start = async () => {
        testScene.mesh.removeFromParent().dispose()
        await testScene.load({ pixelError: 0.5 })
        testScene.renderWithoutDraws()
      }
      await start()
      await testScene.mesh.settled()
      const never = summarizeCut(testScene.mesh.stats)

      await start()
      const events = []
      for (const name of ["change", "progress", "settled"])
        testScene.mesh.addEventListener(name, ({ type, loaded, total }) => events.push({ type, loaded, total }))
      testScene.mesh.addEventListener("change", () => requestAnimationFrame(() => testScene.renderWithoutDraws()))
      await new Promise((resolve) => testScene.mesh.addEventListener("settled", resolve))
      const [onChange, count] = [summarizeCut(testScene.mesh.stats), events.length]
      await testScene.sleep(300)
      return { always, onChange, never, events, later: events.length - count }
    })
    expect([onChange, never, later]).toEqual([always, always, 0])
    const progress = events.filter(({ type }) => type === "progress")
    expect([progress[0].loaded < progress[0].total, progress.at(-1).loaded]).toEqual([true, progress.at(-1).total])
  })

  test("settled waits for the camera's current view, and rejects on dispose", async () => {
    const { testScene, server } = await openTestScene({ three, callsUpdate: false })
    await testScene.evaluate((testScene) => testScene.loadAndSettle({}, ["far"]))
    server.holdResponses()
    const outcomes = await testScene.evaluate(async (testScene) => {
      testScene.setCamera("close")
      const settling = testScene.mesh.settled().then(
        () => "settled",
        ({ name }) => name,
      )
      const early = await Promise.race([settling, testScene.sleep(400).then(() => "waiting")])
      testScene.mesh.dispose()
      return [early, await settling]
    })
    expect(outcomes).toEqual(["waiting", "AbortError"])
  })

  test("a context that is lost in mid-stream ends, once restored, at the same image", async () => {
    const { testScene, server, allowMessages } = await openTestScene({ three, callsUpdate: false })
    allowMessages(/CONTEXT_LOST/)
    await testScene.evaluate(async (testScene) => {
      await testScene.loadAndSettle({ pixelError: 0.5 })
      testScene.expected = testScene.captureImage()
    })
    server.reorderResponses(300)
    const psnr = await testScene.evaluate(async (testScene) => {
      const { renderer } = testScene
      const next = (type) => new Promise((resolve) => renderer.domElement.addEventListener(type, resolve))
      testScene.mesh.removeFromParent().dispose()
      await testScene.load({ pixelError: 0.5 })
      await testScene.runFrames(5, () => testScene.renderWithoutDraws())
      await Promise.all([next("webglcontextlost"), renderer.forceContextLoss()])
      await testScene.runFrames(5, () => testScene.mesh.update(testScene.camera, renderer))
      await Promise.all([next("webglcontextrestored"), renderer.forceContextRestore()])
      await testScene.renderUntilSettled()
      return testScene.compareImages(testScene.captureImage(), testScene.expected).psnr
    })
    expect(psnr).toBe(Infinity)
  })

  test("another renderer takes over a mesh", async () => {
    const { testScene } = await openTestScene({ three, callsUpdate: false })
    const psnr = await testScene.evaluate(async (testScene) => {
      await testScene.loadAndSettle({})
      const expected = testScene.captureImage()
      testScene.renderer = new testScene.THREE.WebGLRenderer({ alpha: true })
      testScene.renderer.setSize(240, 180)
      return testScene.compareImages(testScene.captureImage(), expected).psnr
    })
    expect(psnr).toBe(Infinity)
  })
})

test("a mesh that is frozen from the start draws, and one that has long been hidden is settled", async () => {
  const { testScene } = await openTestScene({ callsUpdate: false })
  const [frozen, hidden] = await testScene.evaluate(async (testScene) => {
    const [frozen, hidden] = [await testScene.load({ frozen: true }), await testScene.load()]
    await testScene.renderUntilSettled()
    hidden.visible = false
    while (hidden.stats.drawnTriangles) await testScene.runFrames(1, () => testScene.renderWithoutDraws())
    await hidden.settled()
    return [frozen.stats, hidden.stats]
  })
  expect([frozen.drawnTriangles > 100, hidden.wantedPages]).toEqual([true, 0])
})

test.each(["mesh", "clone"])("beside a frozen cut that fills the budget, another %s settles", async (kind) => {
  const { testScene } = await openTestScene({ callsUpdate: false })
  const [before, frozen, other, unfrozen] = await testScene.evaluate(async (testScene, kind) => {
    const options = { memoryBudget: 4e6, pixelError: 0.01, occlusionCull: false }
    const first = await testScene.load(options)
    const settled = () =>
      testScene
        .renderUntilSettled()
        .then(() => testScene.meshes.map(({ stats }) => [stats.drawnTriangles, stats.errorScale]))
    const [before] = await settled()
    first.frozen = true
    testScene.setCamera("behind")
    if (kind === "mesh") await testScene.load(options)
    else testScene.scene.add(Object.assign(first.clone(), { frozen: false }))
    const beside = await settled()
    first.frozen = false
    return [before, ...beside, await settled()]
  }, kind)
  expect([frozen, other[0] > 0, unfrozen[0]]).toEqual([before, true, unfrozen[1]])
  expect(unfrozen[0]).not.toEqual(before)
})

test("a mesh's buffers shrink as soon as another mesh's requests use its part of the budget", async () => {
  const { testScene, server } = await openTestScene({ callsUpdate: false, models: { model: await buildKnot(400_000) } })
  const full = await testScene.evaluate(async (testScene) => {
    const options = { memoryBudget: 16e6, pixelError: 0.01, occlusionCull: false }
    testScene.other = await testScene.load({ ...options, scheduler: { concurrency: 1000 } })
    await testScene.renderUntilSettled()
    await testScene.load(options)
    testScene.other.visible = false
    while (testScene.other.stats.wantedPages > 0) await testScene.runFrames(1, () => testScene.renderWithoutDraws())
    await testScene.renderUntilSettled()
    return testScene.mesh.stats.memoryBytes
  })
  server.holdResponses()
  const left = await testScene.evaluate(async (testScene, full) => {
    testScene.mesh.pixelError = 1000
    testScene.other.visible = true
    while (testScene.mesh.stats.memoryBytes > full / 2)
      await testScene.runFrames(1, () => testScene.renderWithoutDraws())
    return testScene.other.stats.network.inFlight
  }, full)
  expect(left).toBeGreaterThan(0)
})

test("200 clones settle within a small budget", async () => {
  const { testScene } = await openTestScene({ callsUpdate: false })
  const bytes = await testScene.evaluate(async (testScene) => {
    const mesh = await testScene.load({ memoryBudget: 16e6, pixelError: 0.01 })
    for (let i = 1; i < 200; i++) testScene.scene.add(mesh.clone())
    await testScene.renderUntilSettled()
    return mesh.context.memoryBytes
  })
  expect(bytes).toBeLessThan(16e6)
})

test("disposing of a clone cancels its query", async () => {
  const { testScene, server } = await openTestScene()
  await testScene.evaluate((testScene) => testScene.loadAndSettle({ slots: 20 }))
  const { release } = server.holdResponses()
  const name = await testScene.evaluate(async (testScene) => {
    const clone = testScene.mesh.clone()
    const exporting = clone.toGeometry({ error: 0 }).catch((error) => error)
    while (!clone.stats.network.inFlight) await testScene.sleep(0)
    clone.dispose()
    return (await exporting).name
  })
  release()
  const stats = await testScene.evaluate((testScene) => testScene.renderUntilSettled().then(() => testScene.mesh.stats))
  expect([name, stats.residentPages <= 20]).toEqual(["AbortError", true])
})

test("a signal aborts a load", async () => {
  const { testScene, server, page } = await openTestScene()
  const { waiting } = server.holdResponses((request) => request.url.endsWith(".bin"))
  const loading = testScene.evaluate((testScene) => {
    testScene.controller = new AbortController()
    return testScene.load({ signal: testScene.controller.signal, decodeWorkers: 1 }).catch(({ name }) => name)
  })
  await expect.poll(() => waiting.length).toBe(1)
  await testScene.evaluate((testScene) => testScene.controller.abort())
  expect(await loading).toBe("AbortError")
  await expect.poll(() => [server.log[1].aborted, page.workers()]).toEqual([true, []])
})

test("200 meshes share one budget, one worker and one queue, and the nearest gets the detail", async () => {
  const { testScene, page } = await openTestScene({ callsUpdate: false, models: { model: await buildKnot(20_000) } })
  const { drawn, bytes, allBytes, errorScales } = await testScene.evaluate(async (testScene) => {
    const options = { memoryBudget: 28e6, decodeWorkers: 1, pixelError: 0.05, occlusionCull: false }
    const meshes = await Promise.all(Array.from({ length: 200 }, () => testScene.load(options)))
    for (const [i, mesh] of meshes.entries()) mesh.position.set(0, 0, -2 * i)
    testScene.camera.far = 1000
    testScene.camera.updateProjectionMatrix()
    await testScene.renderUntilSettled()
    const stats = meshes.map((mesh) => mesh.stats)
    const errorScales = stats.filter(({ dropped }) => dropped).map(({ errorScale }) => errorScale)
    return {
      drawn: stats.map((s) => s.drawnTriangles),
      bytes: stats.reduce((sum, s) => sum + s.memoryBytes, 0),
      allBytes: testScene.mesh.context.memoryBytes,
      errorScales,
    }
  })
  expect([page.workers().length, Math.min(...drawn) > 0, drawn[0] > 10 * drawn[199]]).toEqual([1, true, true])
  expect([errorScales.length > 100, bytes < 28e6 / 2, allBytes < 28e6]).toEqual([true, true, true])
})

test.each([false, true])(
  "a flight stays within memoryBudget, shadows %s, and a lower budget releases memory",
  async (shadows) => {
    const { testScene } = await openTestScene({ callsUpdate: false, models: { model: await buildKnot(400_000) } })
    const { max, before, after } = await testScene.evaluate(async (testScene, shadows) => {
      const mesh = await testScene.load({ memoryBudget: 20e6, pixelError: 0.02, occlusionCull: false })
      testScene.renderer.shadowMap.enabled = testScene.light.castShadow = mesh.castShadow = mesh.receiveShadow = shadows
      let max = 0
      const drawFrom = (angle) => {
        testScene.setCamera([4 * Math.sin(angle), 4 * Math.cos(angle), 2, 2 * Math.sin(angle), 2 * Math.cos(angle), 0])
        testScene.renderWithoutDraws()
        max = Math.max(max, mesh.context.memoryBytes)
      }
      await testScene.runFrames(60, (frame) => drawFrom(frame / 20))
      for (const angle of [0, 3, 6]) await testScene.renderUntilSettled(() => drawFrom(angle))
      const before = mesh.stats
      mesh.memoryBudget = 8e6
      await testScene.renderUntilSettled()
      return { max, before, after: mesh.stats }
    }, shadows)
    expect(max).toBeLessThan(20e6)
    expect([max > 8e6, before.errorScale > 1]).toEqual([true, true])
    expect(after.memoryBytes).toBeLessThan(before.memoryBytes / 2)
  },
)

test("100 cycles of load and dispose, some in mid-fetch, return every GL object, worker and byte", async () => {
  const { testScene, page } = await openTestScene({ callsUpdate: false, models: { model: await buildKnot(20_000) } })
  const { early, late, last } = await testScene.evaluate(async (testScene) => {
    // This mesh keeps the core alive, so the other meshes' memory must be returned to its heap.
    const retainedMesh = await testScene.load({ decodeWorkers: 1 })
    const load = () => testScene.load({ pixelError: 0.1, decodeWorkers: 1, material: retainedMesh.material })
    // One mesh's peak heap size depends on the order of its pages. Two meshes grow the heap beyond any such peak.
    const pair = [await load(), await load()]
    await testScene.renderUntilSettled()
    for (const mesh of pair) mesh.removeFromParent().dispose()
    const measures = []
    for (let cycle = 0; cycle < 100; cycle++) {
      const mesh = await load()
      testScene.renderWithoutDraws()
      if (cycle % 10 === 0) await testScene.renderUntilSettled()
      else await testScene.sleep(cycle % 7)
      mesh.removeFromParent().dispose()
      measures.push([testScene.gl.objects, retainedMesh.context.memoryBytes])
    }
    retainedMesh.dispose()
    return {
      early: measures[11],
      late: measures[99],
      last: [testScene.gl.objects.Buffer, retainedMesh.context.memoryBytes],
    }
  })
  expect([late, last]).toEqual([early, [0, 0]])
  await expect.poll(() => page.workers()).toEqual([])
})
