// Compares WebGPURenderer, on WebGPU and on its WebGL fallback, with WebGLRenderer and with plain meshes.
import { describe, expect, test } from "vitest"
import { expectSourceShadows, setUpShadows } from "./support/shadows.js"
import { openTestScene } from "./support/test-scene.js"
import { openWebGpuTestScene, webGpuBackends } from "./support/webgpu-test-scene.js"

test("the main entry names the entry to import for WebGPURenderer", async () => {
  const { testScene } = await openTestScene()
  const updating = testScene.evaluate(async (testScene) =>
    (await testScene.load()).update(testScene.camera, { isRenderer: true }),
  )
  await expect(updating).rejects.toThrow('import from "three-theia/webgpu"')
})

describe.each(webGpuBackends)("on %s", (_, parameters) => {
  test("a mesh streams under a budget, and draws as the source does and as it does with WebGLRenderer", async () => {
    const { testScene } = await openWebGpuTestScene(parameters)
    const { first, source, webgl, stats, cuts, hits, holes } = await testScene.evaluate(async (testScene) => {
      const [mesh] = await Promise.all([testScene.load({ pixelError: 0.25, slots: 260 }), testScene.loadSource()])
      const first = testScene.compareWithSource({ margin: 5 })
      for (const view of ["behind", "close"]) {
        testScene.setCamera(view)
        await testScene.renderUntilSettled()
      }
      const [source, image, stats] = [testScene.compareWithSource(), testScene.captureImage(), mesh.stats]
      const raycaster = new testScene.THREE.Raycaster()
      raycaster.setFromCamera({ x: 0.4, y: 0.4 }, testScene.camera)
      const hits = [mesh, testScene.source].map((object) => raycaster.intersectObject(object)[0].distance)
      testScene.renderer = testScene.webgl
      const webgl = testScene.compareImages(testScene.captureImage(), image)
      const cuts = [stats.perLevel, mesh.stats.perLevel]
      // A coarse cut may separate two strands that touch, so holes are counted against the same cut with nothing culled.
      mesh.backfaceCull = false
      const { holes } = testScene.compareImages(image, testScene.captureImage(), 1)
      return { first, source, webgl, stats, hits, cuts, holes }
    })
    expect([first.holes, first.covered > 0.2, holes, cuts[0]]).toEqual([0, true, 0, cuts[1]])
    expect([stats.dropped > 0, source.psnr > 24, webgl.psnr > 36]).toEqual([true, true, true])
    expect(hits[0]).toBeCloseTo(hits[1], 1)
  })

  test.each(["DirectionalLight", "PointLight"])(
    "a %s's shadows have their own cut, and are the source's",
    async (kind) => {
      const { testScene } = await openWebGpuTestScene(parameters)
      await testScene.evaluate(setUpShadows, { kind, options: { pixelError: 0.75 } })
      await expectSourceShadows(testScene)
    },
  )

  test("culling follows a material's nodes and a ClippingGroup", async () => {
    const { testScene } = await openWebGpuTestScene(parameters)
    const culled = await testScene.evaluate(async (testScene) => {
      const { nodes, THREE } = testScene
      const mesh = await testScene.load({ material: new nodes.MeshNormalNodeMaterial() })
      const group = new nodes.ClippingGroup().add(mesh)
      const changes = [
        () => testScene.scene.add(group),
        () => Object.assign(group, { clippingPlanes: [new THREE.Plane(new THREE.Vector3(0, 0, -1), 0)] }),
        () =>
          Object.assign(group, { enabled: false }) &&
          Object.assign(mesh.material, { positionNode: nodes.TSL.positionLocal.mul(0.9) }),
      ]
      const culled = []
      testScene.setCamera("close")
      for (const change of changes) {
        change()
        await testScene.renderUntilSettled()
        culled.push([mesh.stats.backfaceCulled > 0, mesh.stats.occlusionCulled > 0])
      }
      return culled
    })
    expect(culled).toEqual([
      [true, true],
      [true, false],
      [false, false],
    ])
  })

  test("after a lost device, a new renderer draws the same image with no request, and dispose frees its buffers", async () => {
    const { testScene, server, allowMessages } = await openWebGpuTestScene(parameters)
    allowMessages(/Device Lost|CONTEXT_LOST/i)
    await testScene.evaluate(async (testScene) => {
      await testScene.load()
      await testScene.renderUntilSettled()
      testScene.expected = testScene.captureImage()
    })
    const requests = server.log.length
    const { psnr, attributes } = await testScene.evaluate(async (testScene, parameters) => {
      const { device, gl } = testScene.renderer.backend
      const lost = device?.lost ?? new Promise((resolve) => gl.canvas.addEventListener("webglcontextlost", resolve))
      if (device) device.destroy()
      else gl.getExtension("WEBGL_lose_context").loseContext()
      await lost
      await testScene.useWebGpu(parameters)
      const { psnr } = testScene.compareImages(testScene.captureImage(), testScene.expected)
      const { memory } = testScene.renderer.info
      const before = memory.attributes + memory.indexAttributes
      testScene.mesh.removeFromParent().dispose()
      await testScene.sleep(0)
      return { psnr, attributes: before - memory.attributes - memory.indexAttributes }
    }, parameters)
    expect([psnr, attributes, server.log.length]).toEqual([Infinity, 3, requests])
  })
})
