// WebGPURenderer draws all sub-cameras of an ArrayCamera at once, so they share a cut.
import { describe, expect, test } from "vitest"
import { buildKnot } from "./support/models.js"
import { openWebGpuTestScene, webGpuBackends } from "./support/webgpu-test-scene.js"

/** Runs in the page. The eyes are at z = 0, with the asymmetric frusta of a headset, and each fills half the canvas. */
function useHeadset(testScene, { separation = 0.064, cantRadians = 0 } = {}) {
  const { THREE, renderer } = testScene
  const eyes = [-1, 1].map((side) => {
    const eye = new THREE.PerspectiveCamera(90, 1, 0.1, 100)
    const [left, right] = side < 0 ? [-0.14, 0.07] : [-0.07, 0.14]
    eye.updateProjectionMatrix = () =>
      eye.projectionMatrix.makePerspective(left, right, 0.1, -0.1, eye.near, eye.far, renderer.coordinateSystem)
    eye.updateProjectionMatrix()
    eye.viewport = new THREE.Vector4(side < 0 ? 0 : 120, 0, 120, 180)
    eye.position.x = (side * separation) / 2
    eye.rotation.y = -side * cantRadians
    eye.updateMatrixWorld()
    return eye
  })
  const camera = new THREE.ArrayCamera(eyes)
  // The renderer's XR camera has the projection of the left eye.
  camera.updateProjectionMatrix = () => camera.projectionMatrix.copy(eyes[0].projectionMatrix)
  camera.updateProjectionMatrix()
  testScene.camera = camera
}

/** Runs in the page. Loads a plain mesh or one instance, and adds `compareWithFullDetail` to the test scene. */
async function loadMesh(testScene, { isInstanced, options }) {
  if (isInstanced) {
    const mesh = await testScene.loadInstances({ ...options, count: 1 }, { colors: false })
    mesh.setMatrixAt(0, new testScene.THREE.Matrix4())
  } else {
    await Promise.all([testScene.load(options), testScene.loadSource()])
  }
  testScene.compareWithFullDetail = async () => {
    await testScene.renderUntilSettled()
    return isInstanced ? testScene.compareWithPlainInstances() : testScene.compareWithSource()
  }
}

describe.each(webGpuBackends)("on %s", (_, parameters) => {
  const openScene = async () => openWebGpuTestScene(parameters, { models: { model: await buildKnot(8000) } })

  describe.each([
    ["a plain mesh", false],
    ["an instanced mesh", true],
  ])("%s", (_, isInstanced) => {
    test("has the source's image in each eye, with occlusion culling enabled", async () => {
      const { testScene } = await openScene()
      await testScene.evaluate(loadMesh, { isInstanced, options: { pixelError: 0.05, occlusionCull: true } })
      const cases = [
        { name: "left eye only", position: [-14, 0, -11] },
        { name: "right eye only", position: [14, 0, -11] },
        { name: "canted right eye only", position: [18, 0, -10], cantRadians: 0.2 },
        { name: "eyes that see different sides", position: [0, 0, -7], separation: 6 },
        { name: "manual updates", position: [14, 0, -11], autoUpdate: false },
      ]
      for (const { name, position, autoUpdate = true, ...headset } of cases) {
        await testScene.evaluate(useHeadset, headset)
        const { covered, psnr } = await testScene.evaluate(
          async (testScene, { position, autoUpdate }) => {
            testScene.mesh.position.fromArray(position)
            testScene.mesh.autoUpdate = autoUpdate
            testScene.callsUpdate = !autoUpdate
            return testScene.compareWithFullDetail()
          },
          { position, autoUpdate },
        )
        expect(covered, name).toBeGreaterThan(0.003)
        // The mesh covers about 900 pixels, so one silhouette pixel that quantization changes gives about 38 dB.
        expect(psnr, name).toBeGreaterThan(35)
      }
    })

    test("is drawn only for the eyes whose layers include it, and is culled outside both frusta", async () => {
      const { testScene } = await openScene()
      await testScene.evaluate(loadMesh, { isInstanced, options: {} })
      await testScene.evaluate(useHeadset)
      const { bothEyes, rightEye, trianglesBehind } = await testScene.evaluate(async (testScene) => {
        const { mesh, camera, renderer } = testScene
        const measureCoverage = async () => {
          await testScene.renderUntilSettled()
          const image = testScene.captureImage()
          return testScene.compareImages(image, image).covered
        }
        mesh.position.z = -8
        const bothEyes = await measureCoverage()
        mesh.layers.set(2)
        camera.layers.enable(2)
        camera.cameras[1].layers.enable(2)
        const rightEye = await measureCoverage()
        mesh.position.z = 8
        await testScene.renderUntilSettled()
        // The compute passes report their counts in an asynchronous readback, which the first read of `stats` starts.
        if (mesh.stats.drawnTriangles > 0 && renderer.backend.isWebGPUBackend)
          await new Promise((resolve) => mesh.addEventListener("change", resolve))
        return { bothEyes, rightEye, trianglesBehind: mesh.stats.drawnTriangles }
      })
      expect(rightEye / bothEyes).toBeCloseTo(0.5, 1)
      expect(trianglesBehind).toBe(0)
    })
  })

  test("nothing is culled for sub-cameras that span more than 180 degrees", async () => {
    const { testScene } = await openScene()
    await testScene.evaluate(useHeadset, { cantRadians: 1.2 })
    const { drawnTriangles, culledClusters, backfaceCulled } = await testScene.evaluate(async (testScene) => {
      const mesh = await testScene.load()
      mesh.position.set(10, 0, 4)
      await testScene.renderUntilSettled()
      return mesh.stats
    })
    expect(drawnTriangles).toBeGreaterThan(0)
    expect([culledClusters, backfaceCulled]).toEqual([0, 0])
  })

  test("the detail of the sub-cameras follows the pixel ratio", async () => {
    const { testScene } = await openScene()
    await testScene.evaluate(useHeadset)
    const [atHalfError, atDoubleRatio] = await testScene.evaluate(async (testScene) => {
      const mesh = await testScene.load({ pixelError: 0.5 })
      mesh.position.z = -12
      await testScene.renderUntilSettled()
      const atHalfError = mesh.stats.perLevel
      mesh.pixelError = 1
      testScene.renderer.setPixelRatio(2)
      await testScene.renderUntilSettled()
      return [atHalfError, mesh.stats.perLevel]
    })
    expect(atDoubleRatio).toEqual(atHalfError)
  })
})
