// Compares InstancedClusteredMesh under WebGPURenderer with plain instanced meshes and with CPU selection.
import { describe, expect, test } from "vitest"
import { buildKnot } from "./support/models.js"
import { buildTwoMaterialKnot } from "./support/two-material-knot.js"
import { openWebGpuTestScene, webGpuBackends } from "./support/webgpu-test-scene.js"

const openScene = async (parameters, model = buildKnot(8000)) =>
  openWebGpuTestScene(parameters, { models: { model: await model } })

/** Loads twelve knots, of which the nearest fills much of the image. */
async function setUp(testScene, { layout, ...options } = {}) {
  const material = new testScene.THREE.MeshLambertMaterial()
  await testScene.loadInstances({ count: 12, pixelError: 0.5, material, ...options }, layout)
  testScene.setCamera([3, 4, 7, 0, 0, -6])
  await testScene.renderUntilSettled()
  const { renderer } = testScene
  const read = renderer.getArrayBufferAsync.bind(renderer)
  let reading
  renderer.getArrayBufferAsync = (attribute) => {
    reading = read(attribute)
    return reading
  }
  /** Reading `stats` starts a GPU readback, so this waits for it and reads them again. */
  testScene.readStats = async () => {
    testScene.mesh.stats
    await reading
    return testScene.mesh.stats
  }
}

describe.each(webGpuBackends)("on %s", (_, parameters) => {
  test("the image matches a plain InstancedMesh's and WebGLRenderer's, and follows changes", async () => {
    const { testScene } = await openScene(parameters)
    await testScene.evaluate(setUp)
    const { images, stats } = await testScene.evaluate(async (testScene) => {
      const { THREE, mesh } = testScene
      const changes = [
        () => {},
        () =>
          mesh.setMatrixAt(11, new THREE.Matrix4().makeTranslation(-4, 3, -2)).setColorAt(1, new THREE.Color("red")),
        () => Object.assign(mesh, { count: 8 }).scale.set(0.7, 1.3, -0.5),
      ]
      const images = []
      for (const change of changes) {
        change()
        await testScene.renderUntilSettled()
        images.push(testScene.compareWithPlainInstances())
      }
      // A plain InstancedMesh draws mirrored instances inside out, so WebGLRenderer is the reference.
      mesh.scale.setScalar(1)
      for (const id of [1, 7])
        mesh.setMatrixAt(id, new THREE.Matrix4().makeScale(-1, 1, 1).setPosition(0, 0, 2 - 2 * id))
      await testScene.renderUntilSettled()
      const [image, stats] = [testScene.captureImage(), [await testScene.readStats()]]
      testScene.renderer = testScene.webgl
      await testScene.renderUntilSettled()
      images.push(testScene.compareImages(image, testScene.captureImage()))
      return { images, stats: [...stats, mesh.stats] }
    })
    for (const { psnr, holes, covered } of images) expect([holes, covered > 0.05, psnr > 25]).toEqual([0, true, true])
    const [actual, cpuResult] = stats.map(({ drawnInstances, ownCuts, perLevel }) => ({
      drawnInstances,
      ownCuts,
      perLevel,
    }))
    expect([actual, actual.ownCuts > 0, actual.drawnInstances > actual.ownCuts]).toEqual([cpuResult, true, true])
  })

  test("first colors, an override, a wireframe and a count of 0 all take effect after the first frames", async () => {
    const { testScene } = await openScene(parameters)
    await testScene.evaluate(setUp, { count: 3, pixelError: 0.02, layout: { colors: false } })
    const { psnrs, drawnInstances } = await testScene.evaluate(async (testScene) => {
      const { THREE, mesh, scene } = testScene
      const changes = [
        () => mesh.setColorAt(1, new THREE.Color("red")),
        () => Object.assign(scene, { overrideMaterial: new THREE.MeshBasicMaterial({ side: THREE.BackSide }) }),
        () => Object.assign(scene, { overrideMaterial: null }) && Object.assign(mesh.material, { wireframe: true }),
        () => Object.assign(mesh.material, { wireframe: false }),
        () => Object.assign(scene, { overrideMaterial: new THREE.MeshBasicMaterial({ wireframe: true }) }),
      ]
      const psnrs = []
      await testScene.readStats()
      for (const change of changes) {
        change()
        await testScene.renderUntilSettled()
        psnrs.push(testScene.compareWithPlainInstances().psnr)
      }
      mesh.count = 0
      await testScene.runFrames(1)
      return { psnrs, ...(await testScene.readStats()) }
    })
    expect([...psnrs.map((psnr) => psnr > 25), drawnInstances]).toEqual([true, true, true, true, true, 0])
  })

  test("each of a build's materials is drawn on every instance", async () => {
    const { testScene } = await openScene(parameters, buildTwoMaterialKnot())
    await testScene.evaluate(setUp, { count: 6, material: undefined })
    const { psnr, holes, covered } = await testScene.evaluate((testScene) => testScene.compareWithPlainPrimitives())
    expect([holes, covered > 0.05, psnr > 25]).toEqual([0, true, true])
  })

  test("too few slots make every instance coarser and drop none, and a new renderer draws the same image", async () => {
    const { testScene } = await openScene(parameters)
    await testScene.evaluate(setUp, { count: 40, pixelError: 0.05, slots: 25 })
    const { stats, holes, psnr } = await testScene.evaluate(async (testScene, parameters) => {
      const [image, stats] = [testScene.captureImage(), await testScene.readStats()]
      const { holes } = testScene.compareImages(
        image,
        testScene.captureObjectImage(testScene.createPlainInstances()),
        Math.ceil(2 * stats.pixelError * stats.errorScale),
      )
      await testScene.useWebGpu(parameters)
      await testScene.renderUntilSettled()
      return { stats, holes, psnr: testScene.compareImages(testScene.captureImage(), image).psnr }
    }, parameters)
    expect([stats.dropped > 0, stats.ownCuts, stats.drawnInstances > 30, holes, psnr]).toEqual([
      true,
      16,
      true,
      0,
      Infinity,
    ])
  })

  test("shadows match a plain InstancedMesh's, with the range measured from the viewer", async () => {
    const { testScene } = await openScene(parameters)
    await testScene.evaluate(setUp, { count: 6, maxDistance: 30 })
    const { shaded, psnr } = await testScene.evaluate(async (testScene) => {
      const { THREE, mesh, light } = testScene
      const floor = new THREE.Mesh(
        new THREE.PlaneGeometry(90, 90).rotateX(-Math.PI / 2).translate(0, -4, 0),
        mesh.material.clone(),
      )
      Object.assign(light.shadow.camera, { left: -16, right: 16, top: 16, bottom: -16, near: 30, far: 90 })
      light.position.setLength(60)
      testScene.renderer.shadowMap.enabled = light.castShadow = mesh.receiveShadow = floor.receiveShadow = true
      testScene.scene.add(floor)
      const [lit] = await testScene.runFrames(1, () => testScene.captureImage())
      mesh.castShadow = true
      await testScene.renderUntilSettled()
      const [actual, plain] = await testScene.runFrames(2, (frame) =>
        frame ? testScene.captureObjectImage(testScene.createPlainInstances()) : testScene.captureImage(),
      )
      return { shaded: testScene.compareImages(lit, plain).psnr, psnr: testScene.compareImages(actual, plain).psnr }
    })
    expect([psnr > 28, psnr > shaded + 6]).toEqual([true, true])
  })
})

test("cuts that overflow the largest buffer are drawn completely from that frame on, and instances cost no pages", async () => {
  const { testScene } = await openScene({})
  await testScene.evaluate((testScene) => {
    const limits = { maxStorageBufferBindingSize: 1 << 21 }
    for (const name in testScene.renderer.backend.device.limits)
      limits[name] ??= testScene.renderer.backend.device.limits[name]
    Object.defineProperty(testScene.renderer.backend.device, "limits", { value: limits })
  })
  await testScene.evaluate(setUp, { count: 30, pixelError: 3 })
  const { paths, holes, psnr, cpuFraction } = await testScene.evaluate(async (testScene) => {
    const { mesh } = testScene
    await mesh.toGeometry({ error: 0 })
    const { cpuBytes, bytes } = mesh.geometry.buffers
    const paths = [mesh.controller.viewSet.isGpuDriven]
    mesh.pixelError = 0.2
    return {
      ...testScene.compareWithPlainInstances(),
      paths: [...paths, mesh.controller.viewSet.isGpuDriven],
      cpuFraction: cpuBytes / bytes,
    }
  })
  expect([paths, holes, psnr > 25, cpuFraction < 1]).toEqual([[true, false], 0, true, true])
})

test("a wireframe switches to CPU selection and back, and a frozen selection is kept", async () => {
  const { testScene } = await openScene({})
  await testScene.evaluate(setUp, { pixelError: 1 })
  const rows = await testScene.evaluate(async (testScene) => {
    const { mesh } = testScene
    mesh.frozen = true
    testScene.setCamera([0, 0, 50, 0, 0, 100])
    const rows = []
    for (const wireframe of [false, true, false]) {
      mesh.material.wireframe = wireframe
      await testScene.runFrames(1)
      rows.push([mesh.controller.viewSet.isGpuDriven, (await testScene.readStats()).drawnInstances])
    }
    return rows
  })
  expect(rows).toEqual([true, false, true].map((isGpuDriven) => [isGpuDriven, 12]))
})

test("rays hit small instances where they are drawn, though finer pages are resident", async () => {
  const { testScene } = await openScene({})
  await testScene.evaluate(setUp, { pixelError: 6 })
  const [actual, cpuResult] = await testScene.evaluate(async (testScene) => {
    const { THREE, mesh } = testScene
    await mesh.toGeometry({ error: 0 })
    const raycaster = new THREE.Raycaster()
    const distances = []
    for (const renderer of [testScene.renderer, testScene.webgl]) {
      testScene.renderer = renderer
      await testScene.renderUntilSettled()
      const hitDistances = Array.from({ length: 50 }, (_, i) => {
        raycaster.setFromCamera(new THREE.Vector2(i / 25 - 1, 0.2), testScene.camera)
        return raycaster.intersectObject(mesh).map(({ distance }) => distance)
      })
      distances.push(hitDistances.flat())
    }
    return distances
  })
  expect([actual, actual.length > 10]).toEqual([cpuResult, true])
})

test("a mesh may be disposed between compileAsync and the next render", async () => {
  const { testScene } = await openScene({})
  const error = await testScene.evaluate(async (testScene) => {
    const { renderer, scene, camera } = testScene
    const mesh = await testScene.loadInstances({ count: 3 })
    renderer.backend.device.pushErrorScope("validation")
    await renderer.compileAsync(scene, camera)
    mesh.removeFromParent().dispose()
    await testScene.runFrames(1)
    return (await renderer.backend.device.popErrorScope())?.message
  })
  expect(error).toBeUndefined()
})

test("motion vectors match a plain InstancedMesh's", async () => {
  const { testScene } = await openScene({})
  await testScene.evaluate(setUp, { count: 6 })
  const [actual, plain] = await testScene.evaluate(async (testScene) => {
    const { THREE, mesh, renderer } = testScene
    const { mrt, output, vec4, velocity } = testScene.nodes.TSL
    const target = new THREE.RenderTarget(240, 180, { type: THREE.FloatType, count: 2 })
    for (const [i, name] of ["output", "velocity"].entries()) target.textures[i].name = name
    renderer.setRenderTarget(target)
    renderer.setMRT(mrt({ output, velocity: vec4(velocity, 0, 0) }))
    const sums = []
    for (const object of [mesh, testScene.createPlainInstances()]) {
      testScene.scene.remove(mesh).add(object)
      await testScene.runFrames(3, (frame) => testScene.draw(testScene.setCamera([3 + frame / 10, 4, 7, 0, 0, -6])))
      const values = await renderer.readRenderTargetPixelsAsync(target, 0, 0, 240, 180, 1)
      sums.push(values.reduce((sum, value, i) => sum + (i % 4 < 2 ? Math.abs(value) : 0), 0))
    }
    return sums
  })
  expect(actual / plain).toBeCloseTo(1, 1)
})

test("compute passes cull clusters and hidden instances, and never a visible one", async () => {
  const { testScene } = await openScene({})
  await testScene.evaluate(setUp, { count: 30 })
  const { frames, instances } = await testScene.evaluate(async (testScene) => {
    const { mesh, renderer } = testScene
    /** Resolves to the triangle counts of the dedicated cuts, after GPU culling and after CPU culling. */
    const countDedicatedTriangles = async () => {
      const { drawState, cuts } = mesh.controller.viewSet.mainView
      const { core, handle } = mesh.controller.viewSet.asset
      const drawn = (cut) => core.getStats(handle, cut.handle).drawnTriangles
      const cpuResult = cuts.slice(97).reduce((sum, cut) => sum + (cut ? drawn(cut) : 0), 0)
      const draws = new Uint32Array(await renderer.getArrayBufferAsync(drawState.indirectDraws)).subarray(2 * 97 * 5)
      return [draws.reduce((sum, word, i) => sum + (i % 5 === 0 ? (word / 3) * draws[i + 1] : 0), 0), cpuResult]
    }
    await mesh.toGeometry({ error: 0 })
    const [frames, instances] = [[], []]
    for (let frame = 0; frame < 5; frame++) {
      testScene.setCamera([2 * Math.sin(frame), 0.5, 4 - 0.3 * frame, Math.cos(3 * frame), 0, -20])
      // The last camera also sees behind itself.
      if (frame === 4) {
        testScene.camera = new testScene.THREE.OrthographicCamera(-12, 12, 9, -9, -30, 100)
        testScene.setCamera([0, 0.5, -10, 0, 0, -20])
      }
      const [images, counts] = [[], []]
      for (const culls of [false, true]) {
        Object.assign(mesh, { backfaceCull: culls, occlusionCull: culls })
        images.push((await testScene.runFrames(2, () => testScene.captureImage()))[1])
        // This runs before any other await, because the core may rebuild its cuts between frames.
        counts.push(await countDedicatedTriangles())
        instances.push((await testScene.readStats()).drawnInstances)
      }
      frames.push({ ...testScene.compareImages(images[1], images[0], 1), triangles: counts[1] })
    }
    return { frames, instances }
  })
  for (const { holes, psnr, triangles } of frames)
    expect([holes, psnr > 40, triangles[0] > 0, triangles[0] < triangles[1]]).toEqual([0, true, true, true])
  const total = (parity) => instances.reduce((sum, count, i) => sum + (i % 2 === parity ? count : 0), 0)
  expect(total(1)).toBeLessThan(total(0))
})
