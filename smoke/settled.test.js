// `settled` resolves exactly when the entire target can be drawn.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { buildIslands, setUpSheet } from "./support/islands.js"
import { openTestScene } from "./support/test-scene.js"

/** In this view, a texel of a 1,024² texture covers two pixels. */
const CLOSE = [0.11, 0.3, -0.33]
/** The standard deviation of blue that only the finest texels reach. */
const SHARP_CONTRAST = 17

async function openSheet(options) {
  const model = await buildIslands(options)
  const opened = await openTestScene({ models: { model } })
  await opened.testScene.evaluate(setUpSheet)
  return { ...opened, manifest: JSON.parse(readFileSync(join(model, "built", "manifest.json"), "utf8")) }
}

async function loadAndMeasure(testScene, view) {
  await testScene.load()
  await testScene.settleSheetView(...view)
  return testScene.measureSheet()
}

test("with autoUpdate off, the cut of one update settles while frames render", async () => {
  const { testScene } = await openTestScene({ callsUpdate: false })
  const [expectedCount, actualCount] = await testScene.evaluate(async (testScene) => {
    const expectedCount = (await testScene.loadAndSettle({ occlusionCull: false })).drawnTriangles
    testScene.mesh.removeFromParent().dispose()
    const mesh = await testScene.load({ occlusionCull: false, autoUpdate: false })
    mesh.update(testScene.camera, testScene.renderer)
    testScene.setCamera("far")
    await testScene.renderUntilSettled()
    return [expectedCount, mesh.stats.drawnTriangles]
  })
  expect(actualCount).toBe(expectedCount)
})

test("with autoUpdate off, each sub-camera of an ArrayCamera draws its own cut", async () => {
  const { testScene } = await openTestScene({ callsUpdate: false })
  const [expectedCount, actualCount] = await testScene.evaluate(async (testScene) => {
    const { THREE, renderer } = testScene
    const mesh = await testScene.load()
    const subCameras = ["far", "close"].map((view, index) => {
      testScene.setCamera(view)
      testScene.camera.updateMatrixWorld()
      return Object.assign(testScene.camera.clone(), { viewport: new THREE.Vector4(120 * index, 0, 120, 90) })
    })
    testScene.camera = new THREE.ArrayCamera(subCameras)
    await testScene.renderUntilSettled()
    const expectedCount = renderer.info.render.triangles
    mesh.autoUpdate = false
    mesh.update(testScene.camera, renderer)
    testScene.renderWithoutDraws()
    return [expectedCount, renderer.info.render.triangles]
  })
  expect(actualCount).toBe(expectedCount)
})

test("settled waits for a second camera that has moved since the last frame", async () => {
  const { testScene } = await openTestScene({ callsUpdate: false })
  const [before, after] = await testScene.evaluate(async (testScene) => {
    const { renderer, scene } = testScene
    const mesh = await testScene.load()
    testScene.setCamera("far")
    const mainCamera = testScene.camera.clone()
    testScene.draw = () => {
      renderer.render(scene, testScene.camera)
      renderer.render(scene, mainCamera)
    }
    await testScene.renderUntilSettled()
    const before = mesh.stats.residentPages
    testScene.setCamera("close")
    await mesh.settled()
    return [before, mesh.stats.residentPages]
  })
  expect(after).toBeGreaterThan(2 * before)
})

test("settled waits for the levels that a newly assigned material requires", async () => {
  const { testScene } = await openSheet()
  const [before, after] = await testScene.evaluate(async (testScene) => {
    const { MeshBasicMaterial, Texture } = testScene.THREE
    const mesh = await testScene.load({ material: new MeshBasicMaterial() })
    await testScene.settleSheetView(12)
    const before = mesh.stats.drawnTriangles
    mesh.material = new MeshBasicMaterial({ map: new Texture() })
    await mesh.settled()
    return [before, mesh.stats.drawnTriangles]
  })
  expect(after).toBeGreaterThan(before)
})

test.each([
  ["a tile", {}, ({ tiles }) => tiles.files[0]],
  ["the tile index", {}, ({ tiles }) => tiles.index],
  ["an image", { side: 512 }, ({ images }) => images[0].files[0]],
])("settled rejects if %s is missing", async (_, options, getFileName) => {
  const { testScene, server, manifest, allowMessages } = await openSheet(options)
  allowMessages(/404/)
  server.failRequests(Number.POSITIVE_INFINITY, 404, ({ url }) => url.endsWith(getFileName(manifest)))
  await expect(testScene.evaluate(loadAndMeasure, CLOSE)).rejects.toThrow("HTTP 404")
})

test("settled waits for an image whose first five attempts fail", async () => {
  const { testScene, server, manifest, allowMessages } = await openSheet({ side: 512 })
  allowMessages(/503/)
  server.failRequests(5, 503, ({ url }) => url.endsWith(manifest.images[0].files[0]))
  await testScene.evaluate(loadAndMeasure, CLOSE)
  expect(await testScene.evaluate(({ mesh }) => mesh.material.map.image.width)).toBe(512)
})

test("settled waits for a lost context to be restored and refilled with tiles, without a frame", async () => {
  const { testScene, allowMessages } = await openSheet()
  allowMessages(/CONTEXT_LOST|Context Lost/)
  await testScene.evaluate(loadAndMeasure, CLOSE)
  const { stateWhileLost, contrast } = await testScene.evaluate(async (testScene) => {
    const { renderer, mesh } = testScene
    renderer.forceContextLoss()
    await new Promise((resolve) => renderer.domElement.addEventListener("webglcontextlost", resolve))
    const settling = mesh.settled().then(() => "settled")
    const stateWhileLost = await Promise.race([settling, testScene.sleep(100).then(() => "pending")])
    renderer.forceContextRestore()
    await settling
    return { stateWhileLost, contrast: testScene.measureSheet().contrast }
  })
  expect(stateWhileLost).toBe("pending")
  expect(contrast).toBeGreaterThan(SHARP_CONTRAST)
})
