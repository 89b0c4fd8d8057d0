// Tests each workaround of js/webgpu/three-internals.ts by itself, so that a failure after an upgrade of three.js names it.
import { readFileSync } from "node:fs"
import { stripTypeScriptTypes } from "node:module"
import { describe, expect, test } from "vitest"
import { buildKnot } from "./support/models.js"
import { openWebGpuTestScene, webGpuBackends } from "./support/webgpu-test-scene.js"

const moduleSource = stripTypeScriptTypes(
  readFileSync(new URL("../js/webgpu/three-internals.ts", import.meta.url), "utf8"),
)
const moduleUrl = `data:text/javascript,${encodeURIComponent(moduleSource)}`

/** Opens a page with a WebGPU renderer, and returns the result of `run(testScene, internals)` in that page. */
async function runWithInternals(run) {
  const { testScene, page } = await openWebGpuTestScene({}, { models: {} })
  // The expression is a string, because Vitest rewrites `import` in functions.
  const internals = await page.evaluateHandle(`import(${JSON.stringify(moduleUrl)})`)
  return testScene.evaluate(run, internals)
}

test("getGpuTexture returns the texture of a render target", async () => {
  const size = await runWithInternals(({ THREE, renderer, scene, camera }, { getGpuTexture }) => {
    const target = new THREE.RenderTarget(12, 7)
    renderer.setRenderTarget(target)
    renderer.render(scene, camera)
    const texture = getGpuTexture(renderer, target.texture)
    return texture instanceof GPUTexture && [texture.width, texture.height]
  })
  expect(size).toEqual([12, 7])
})

test("setAttributeBuffer makes the renderer draw from a buffer of getDevice", async () => {
  const { covered } = await runWithInternals((testScene, { getDevice, setAttributeBuffer }) => {
    const { THREE, renderer } = testScene
    const device = getDevice(renderer)
    const positions = new Float32Array([-2, -2, 0, 2, -2, 0, 0, 2, 0])
    const usage = GPUBufferUsage.VERTEX | GPUBufferUsage.COPY_DST
    const buffer = device.createBuffer({ size: positions.byteLength, usage })
    device.queue.writeBuffer(buffer, 0, positions)
    // The attribute's own array is a degenerate triangle.
    const attribute = new THREE.BufferAttribute(new Float32Array(positions.length), 3)
    setAttributeBuffer(renderer, attribute, buffer)
    const mesh = new THREE.Mesh(new THREE.BufferGeometry().setAttribute("position", attribute))
    mesh.frustumCulled = false
    testScene.scene.add(mesh)
    const image = testScene.captureImage()
    return testScene.compareImages(image, image)
  })
  expect(covered).toBeGreaterThan(0.05)
})

test("prependToNextSubmit adds its commands to a render's submit, or else submits them in a microtask", async () => {
  const { withRender, withoutRender } = await runWithInternals(
    async (testScene, { getDevice, prependToNextSubmit }) => {
      const device = getDevice(testScene.renderer)
      const { queue } = device
      const submit = queue.submit.bind(queue)
      let submittedLabels
      queue.submit = (commandBuffers) => {
        submittedLabels.push(commandBuffers.map(({ label }) => (label.startsWith("prepended") ? label : "render")))
        submit(commandBuffers)
      }
      const prependAndRun = async (action) => {
        submittedLabels = []
        for (const label of ["prepended 1", "prepended 2"])
          prependToNextSubmit(queue, device.createCommandEncoder().finish({ label }))
        action()
        await testScene.sleep(0)
        return submittedLabels
      }
      return { withRender: await prependAndRun(() => testScene.draw()), withoutRender: await prependAndRun(() => {}) }
    },
  )
  expect(withRender[0]).toEqual(["prepended 1", "prepended 2", "render"])
  expect(withoutRender).toEqual([["prepended 1", "prepended 2"]])
})

test("disableMotionHistory removes the motion of an instance from the motion vectors", async () => {
  const { withHistory, withoutHistory } = await runWithInternals(async (testScene, { disableMotionHistory }) => {
    const { THREE, renderer, scene } = testScene
    const { mrt, output, vec4, velocity } = testScene.nodes.TSL
    const target = new THREE.RenderTarget(64, 48, { type: THREE.FloatType, count: 2 })
    target.textures[0].name = "output"
    target.textures[1].name = "velocity"
    renderer.setRenderTarget(target)
    renderer.setMRT(mrt({ output, velocity: vec4(velocity, 0, 0) }))
    const measureMotion = async (prepareMatrices) => {
      const mesh = new THREE.InstancedMesh(new THREE.BoxGeometry(2, 2, 2), new THREE.MeshBasicMaterial(), 1)
      prepareMatrices(mesh.instanceMatrix)
      scene.add(mesh)
      await testScene.runFrames(3, (frameIndex) => {
        mesh.setMatrixAt(0, new THREE.Matrix4().makeTranslation(frameIndex / 2, 0, 0))
        mesh.instanceMatrix.needsUpdate = true
        testScene.draw()
      })
      mesh.removeFromParent()
      const values = await renderer.readRenderTargetPixelsAsync(target, 0, 0, 64, 48, 1)
      return values.reduce((sum, value, i) => sum + (i % 4 < 2 ? Math.abs(value) : 0), 0)
    }
    return { withHistory: await measureMotion(() => {}), withoutHistory: await measureMotion(disableMotionHistory) }
  })
  expect(withHistory).toBeGreaterThan(1)
  expect(withoutHistory).toBeCloseTo(0)
})

test("getEnclosingCamera returns the viewer's camera during a shadow pass", async () => {
  const results = await runWithInternals((testScene, { getEnclosingCamera }) => {
    const { THREE, renderer, light } = testScene
    const mesh = new THREE.Mesh(new THREE.BoxGeometry(), new THREE.MeshLambertMaterial())
    const results = []
    mesh.onBeforeShadow = () => results.push(getEnclosingCamera(renderer) === testScene.camera)
    mesh.castShadow = true
    mesh.receiveShadow = true
    light.castShadow = true
    renderer.shadowMap.enabled = true
    testScene.scene.add(mesh)
    testScene.draw()
    return results
  })
  expect(results).toEqual([true])
})

test("getSubCameraPixelRatio returns the pixel ratio for the canvas, and 1 for a render target", async () => {
  const ratios = await runWithInternals((testScene, { getSubCameraPixelRatio }) => {
    const { THREE, renderer } = testScene
    const mesh = new THREE.Mesh(new THREE.BoxGeometry())
    const ratios = []
    mesh.onBeforeRender = () => ratios.push(getSubCameraPixelRatio(renderer))
    testScene.scene.add(mesh)
    renderer.setPixelRatio(2)
    for (const target of [null, new THREE.RenderTarget(12, 7)]) {
      renderer.setRenderTarget(target)
      testScene.draw()
    }
    return ratios
  })
  expect(ratios).toEqual([2, 1])
})

test("RenderObjectOverride replaces an object's draws, starting with the draw that installs it", async () => {
  const { frames, psnrs } = await runWithInternals(async (testScene, { RenderObjectOverride }) => {
    const { THREE, renderer, scene } = testScene
    const material = new THREE.MeshLambertMaterial()
    const object = new THREE.Mesh(new THREE.BoxGeometry(4, 4, 4), material)
    const replacement = new THREE.Mesh(new THREE.SphereGeometry(1), material)
    let override
    let events
    object.onBeforeRender = () => {
      events.push("before")
      override ??= new RenderObjectOverride(renderer)
      override.setCustomDraw(object, (drawArguments) => {
        events.push("draw")
        override.drawMesh(replacement, drawArguments)
      })
      override.beginDraw(object)
    }
    object.onAfterRender = (_renderer, scene, camera, _geometry, material, group) => {
      override.endDraw(object, scene, camera, material, group)
      events.push("after")
    }
    scene.add(object)
    const frames = []
    const images = await testScene.runFrames(2, () => {
      events = []
      frames.push(events)
      return testScene.captureImage()
    })
    scene.remove(object).add(replacement)
    const [expectedImage] = await testScene.runFrames(1, () => testScene.captureImage())
    return { frames, psnrs: images.map((image) => testScene.compareImages(image, expectedImage).psnr) }
  })
  expect(frames).toEqual([
    ["before", "draw", "after"],
    ["before", "draw", "after"],
  ])
  expect(psnrs).toEqual([Infinity, Infinity])
})

describe.each(webGpuBackends)("on %s", (_, parameters) => {
  const openScene = async () => openWebGpuTestScene(parameters, { models: { model: await buildKnot(8000) } })

  test("only a renderer that has drawn an instanced mesh has its renderObject overridden", async () => {
    const { testScene } = await openScene()
    const result = await testScene.evaluate(async (testScene) => {
      const isOverridden = () => Object.hasOwn(testScene.renderer, "renderObject")
      await testScene.load()
      testScene.draw()
      const afterPlainMesh = isOverridden()
      await testScene.loadInstances({ count: 3 })
      testScene.draw()
      // The function of three.js has this name, and a replacement on the prototype would be anonymous.
      const prototypeFunctionName = testScene.nodes.Renderer.prototype.renderObject.name
      return { afterPlainMesh, afterInstancedMesh: isOverridden(), prototypeFunctionName }
    })
    expect(result).toEqual({ afterPlainMesh: false, afterInstancedMesh: true, prototypeFunctionName: "renderObject" })
  })

  test.each(["before", "after"])(
    "a renderer's first frame has the lights, clipping and shadows of later frames, with the floor drawn %s the instances",
    async (floorOrder) => {
      const { testScene } = await openScene()
      const { firstFrame, withoutShadows } = await testScene.evaluate(
        async (testScene, { parameters, floorOrder }) => {
          const { THREE, light } = testScene
          const material = new THREE.MeshLambertMaterial()
          // The light is farther away than `maxDistance`, so there are shadows only if that is measured from the viewer.
          const mesh = await testScene.loadInstances({ count: 6, pixelError: 0.5, maxDistance: 30, material })
          const clippingGroup = new testScene.nodes.ClippingGroup().add(mesh)
          clippingGroup.clippingPlanes = [new THREE.Plane(new THREE.Vector3(0, -1, 0), 1)]
          const floorGeometry = new THREE.PlaneGeometry(90, 90).rotateX(-Math.PI / 2).translate(0, -4, 0)
          const floor = new THREE.Mesh(floorGeometry, material.clone())
          floor.renderOrder = floorOrder === "before" ? -1 : 1
          floor.receiveShadow = true
          mesh.receiveShadow = true
          testScene.scene.add(clippingGroup, floor)
          Object.assign(light.shadow.camera, { left: -16, right: 16, top: 16, bottom: -16, near: 30, far: 90 })
          light.position.setLength(60)
          light.castShadow = true
          testScene.renderer.shadowMap.enabled = true
          testScene.setCamera([3, 4, 7, 0, 0, -6])
          await testScene.renderUntilSettled()
          const [unshadowedImage] = await testScene.runFrames(1, () => testScene.captureImage())
          mesh.castShadow = true
          await testScene.renderUntilSettled()
          const [settledImage] = await testScene.runFrames(1, () => testScene.captureImage())

          await testScene.useWebGpu(parameters)
          const [firstImage] = await testScene.runFrames(1, () => testScene.captureImage())
          return {
            firstFrame: testScene.compareImages(firstImage, settledImage).psnr,
            withoutShadows: testScene.compareImages(unshadowedImage, settledImage).psnr,
          }
        },
        { parameters, floorOrder },
      )
      expect(firstFrame).toBe(Infinity)
      expect(withoutShadows).toBeLessThan(30)
    },
  )
})
