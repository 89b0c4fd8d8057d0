// Compares InstancedClusteredMesh with plain instanced meshes of the source.
import { describe, expect, test } from "vitest"
import { buildIslands } from "./support/islands.js"
import { buildKnot } from "./support/models.js"
import { oldestAndNewestThree, openTestScene } from "./support/test-scene.js"
import { buildTwoMaterialKnot } from "./support/two-material-knot.js"

const openScene = async (options) =>
  openTestScene({ models: { model: await buildKnot(8000) }, callsUpdate: false, ...options })

/** Loads twelve knots, of which the nearest fills much of the image. */
async function setUp(testScene, options) {
  await testScene.loadInstances({
    count: 12,
    pixelError: 0.5,
    material: new testScene.THREE.MeshLambertMaterial(),
    ...options,
  })
  testScene.setCamera([3, 4, 7, 0, 0, -6])
  await testScene.renderUntilSettled()
}

function expectSimilarImages({ psnr, holes, covered }) {
  expect(covered).toBeGreaterThan(0.05)
  expect(holes).toBe(0)
  expect(psnr).toBeGreaterThan(25)
}

describe.each(oldestAndNewestThree)("on %s", (three) => {
  test("the image matches a plain InstancedMesh's after each kind of change", async () => {
    const { testScene } = await openScene({ three })
    await testScene.evaluate(setUp)
    const { images, stats } = await testScene.evaluate(async (testScene) => {
      const { THREE, mesh } = testScene
      const { stats } = mesh
      const changes = [
        () => {},
        () => mesh.setMatrixAt(11, new THREE.Matrix4().makeTranslation(-4, 3, -2)),
        () => {
          mesh.instanceMatrix.array[16 + 13] += 2
          mesh.instanceMatrix.addUpdateRange(16 + 13, 1)
          mesh.instanceMatrix.needsUpdate = true
          mesh.instanceColor.array.reverse()
          mesh.instanceColor.needsUpdate = true
        },
        () => {
          Object.assign(mesh, { count: 5, instanceColor: null })
          mesh.scale.set(0.7, 1.3, -0.5)
        },
        () => Object.assign(mesh, { frozen: true }).setColorAt(1, new THREE.Color("red")),
      ]
      const images = []
      for (const change of changes) {
        change()
        await testScene.renderUntilSettled()
        images.push(testScene.compareWithPlainInstances())
      }
      return { images, stats }
    })
    for (const image of images) expectSimilarImages(image)
    expect(stats.ownCuts).toBeGreaterThan(0)
    expect(stats.drawnInstances).toBeGreaterThan(stats.ownCuts)
    expect(stats.drawnTriangles).toBeLessThan(0.8 * stats.totalTriangles)
  })

  test.each(["DirectionalLight", "PointLight"])("a %s's shadows match a plain InstancedMesh's", async (kind) => {
    const { testScene } = await openScene({ three })
    await testScene.evaluate(setUp, { count: 6 })
    const { shaded, invalid } = await testScene.evaluate(async (testScene, kind) => {
      const { THREE, mesh, renderer } = testScene
      const light = Object.assign(new THREE[kind](0xffffff, 2.5), { castShadow: true, decay: 0 })
      light.position.set(10, 14, 4)
      Object.assign(light.shadow.camera, { left: -20, right: 20, bottom: -20, top: 20, far: 50 })
      const floor = new THREE.Mesh(new THREE.PlaneGeometry(80, 80).rotateX(-Math.PI / 2), mesh.material.clone())
      floor.position.y = -4
      renderer.shadowMap.enabled = mesh.castShadow = mesh.receiveShadow = floor.receiveShadow = true
      testScene.light.removeFromParent()
      testScene.scene.add(light, floor)
      await testScene.renderUntilSettled()
      const getShadowMask = (capture) => {
        const shaded = capture().data
        mesh.castShadow = false
        const lit = capture().data
        mesh.castShadow = true
        return Array.from({ length: lit.length / 4 }, (_, pixel) => lit[4 * pixel] - shaded[4 * pixel] > 40)
      }
      const [actual, reference] = [
        getShadowMask(() => testScene.captureImage()),
        getShadowMask(() => testScene.captureObjectImage(testScene.createPlainInstances())),
      ]
      const fraction = (matches) => actual.filter(matches).length / actual.length
      return {
        shaded: fraction((_, pixel) => reference[pixel]),
        invalid: fraction((is, pixel) => is !== reference[pixel]),
      }
    }, kind)
    expect(shaded).toBeGreaterThan(0.03)
    expect(invalid).toBeLessThan(0.15 * shaded)
  })

  test("the instances are restored after a context loss, and dispose frees every buffer", async () => {
    const { testScene } = await openScene({ three })
    await testScene.evaluate(setUp, { count: 6 })
    const { psnr, leaked } = await testScene.evaluate(async (testScene) => {
      const { domElement } = testScene.renderer
      const next = (type) => new Promise((resolve) => domElement.addEventListener(type, resolve, { once: true }))
      const before = testScene.captureImage()
      const clone = testScene.mesh.clone()
      testScene.mesh.removeFromParent().dispose()
      testScene.scene.add(clone)
      testScene.renderer.forceContextLoss()
      await next("webglcontextlost")
      await testScene.sleep(0)
      // The arena is refilled as soon as the context is restored, so the baseline is counted before that.
      const buffers = testScene.gl.objects.Buffer
      testScene.renderer.forceContextRestore()
      await next("webglcontextrestored")
      await testScene.renderUntilSettled()
      const { psnr } = testScene.compareImages(testScene.captureImage(), before)
      clone.dispose()
      testScene.render()
      return { psnr, leaked: testScene.gl.objects.Buffer - buffers }
    })
    expect(psnr).toBeGreaterThan(40)
    expect(leaked).toBe(0)
  })
})

test("a mirrored instance is drawn as a mirrored Mesh is", async () => {
  const { testScene } = await openScene()
  await testScene.evaluate(setUp, { count: 6 })
  const compared = await testScene.evaluate(async (testScene) => {
    const { THREE, mesh } = testScene
    const meshes = new THREE.Group()
    mesh.instanceColor = null
    for (let i = 0; i < mesh.count; i++) {
      const each = Object.assign(new THREE.Mesh(testScene.createPlainInstances().geometry, mesh.material), {
        matrixAutoUpdate: false,
      })
      mesh.setMatrixAt(i, mesh.getMatrixAt(i, each.matrix).scale(new THREE.Vector3(1, i % 3 === 2 ? 1 : -1, 1)))
      meshes.add(each)
    }
    await testScene.renderUntilSettled()
    return testScene.compareImages(testScene.captureImage(), testScene.captureObjectImage(meshes))
  })
  expectSimilarImages(compared)
})

test("wireframes and double-sided glass match a plain InstancedMesh's", async () => {
  const { testScene } = await openScene()
  await testScene.evaluate(setUp, { count: 3, pixelError: 0.02, backfaceCull: false })
  for (const fields of [{ transparent: true, opacity: 0.5, side: 2, depthWrite: false }, { wireframe: true }]) {
    const { psnr } = await testScene.evaluate(async (testScene, fields) => {
      testScene.mesh.material = new testScene.THREE.MeshBasicMaterial(fields)
      await testScene.renderUntilSettled()
      return testScene.compareWithPlainInstances()
    }, fields)
    expect(psnr).toBeGreaterThan(25)
  }
})

test("every instance is drawn once and watertight, while pages arrive out of order and slots are few", async () => {
  const { testScene, server } = await openScene()
  server.reorderResponses(60)
  const { frames, stats } = await testScene.evaluate(async (testScene) => {
    const mesh = await testScene.loadInstances(
      { count: 30, pixelError: 0.3, slots: 14, backfaceCull: false },
      { spacing: 5 },
    )
    const everywhere = { containsPoint: () => true }
    const frames = await testScene.renderUntilSettled((frame) => {
      // However long the pages take, all instances stay in the frustum.
      testScene.setCamera([0, 6, 17 + Math.min(frame, 10), 0, 0, -10])
      const draws = testScene.captureInstancedDraws()
      const positions = draws.flatMap(({ matrices }) => matrices.map((matrix) => `${matrix[12]} ${matrix[14]}`))
      const openEdges = draws.reduce((sum, { corners }) => sum + testScene.countOpenEdges(corners, everywhere), 0)
      return [positions.length, new Set(positions).size, openEdges]
    })
    return { frames, stats: mesh.stats }
  })
  for (const frame of frames) expect(frame).toEqual([30, 30, 0])
  expect(stats.errorScale).toBeGreaterThan(1.2)
  expect(stats.residentPages).toBeLessThanOrEqual(14)
})

test("a moving camera's buffer holds exactly the instances in the frustum and in range, and a still one uploads nothing", async () => {
  const { testScene } = await openScene()
  const { rounds, still, calls } = await testScene.evaluate(async (testScene) => {
    const { THREE, camera } = testScene
    const mesh = await testScene.loadInstances({ count: 10_000, minDistance: 20, maxDistance: 300 }, { columns: 100 })
    camera.far = 1000
    camera.updateProjectionMatrix()
    const [matrix, frustum] = [new THREE.Matrix4(), new THREE.Frustum()]
    const rounds = await testScene.runFrames(6, (round) => {
      for (let frame = 10 * round; frame < 10 * round + 10; frame++) {
        testScene.setCamera([frame, 15, -2 * frame, 20 * frame, 0, -900])
        testScene.renderWithoutDraws()
      }
      const drawn = testScene.captureInstancedDraws().flatMap(({ matrices }) => matrices.map(String))
      frustum.setFromProjectionMatrix(matrix.multiplyMatrices(camera.projectionMatrix, camera.matrixWorldInverse))
      const expected = []
      for (let i = 0; i < mesh.count; i++) {
        const sphere = mesh.geometry.boundingSphere.clone().applyMatrix4(mesh.getMatrixAt(i, matrix))
        const distance = sphere.center.distanceTo(camera.position)
        if (frustum.intersectsSphere(sphere) && distance >= 20 && distance < 300) expected.push(String(matrix.elements))
      }
      return { count: expected.length, isSame: String(drawn.sort()) === String(expected.sort()) }
    })
    await testScene.renderUntilSettled()
    const before = testScene.gl.uploads.calls
    await testScene.runFrames(10, () => testScene.renderWithoutDraws())
    return {
      rounds,
      still: testScene.gl.uploads.calls - before,
      calls: [testScene.renderer.info.render.calls, mesh.stats.batches],
    }
  })
  for (const { count, isSame } of rounds) expect([count > 500, isSame]).toEqual([true, true])
  expect(still).toBe(0)
  expect(calls[0]).toBe(calls[1])
})

test("a shared cut is at least as fine as a ClusteredMesh's at the same scale, and at most slightly finer", async () => {
  const { testScene } = await openScene()
  const rows = await testScene.evaluate(async (testScene) => {
    const { THREE } = testScene
    const single = await testScene.load({ backfaceCull: false, occlusionCull: false })
    const instanced = await testScene.loadInstances({ count: 1, pixelError: 3 })
    testScene.camera = new THREE.OrthographicCamera(-20, 20, 15, -15, -50, 50)
    const rows = []
    for (const stretch of [0.3, 0.5, 0.8, 1.3, 2, 3]) {
      single.scale.set(0.2, stretch, -0.1)
      instanced.setMatrixAt(0, new THREE.Matrix4().scale(single.scale))
      const row = {}
      for (const [name, fraction] of Object.entries({ min: 1, max: 0.8 })) {
        single.pixelError = 3 * fraction
        await testScene.renderUntilSettled()
        row[name] = single.stats.drawnTriangles
      }
      rows.push({ ...row, ...instanced.stats })
    }
    return rows
  })
  for (const { min, max, drawnTriangles, ownCuts } of rows)
    expect([drawnTriangles >= min, drawnTriangles <= max, ownCuts]).toEqual([true, true, 0])
  expect(rows.at(-1).min).toBeGreaterThan(8 * rows[0].min)
})

test("each of a build's materials is drawn on every instance, and the selection is kept until update when autoUpdate is off", async () => {
  const { testScene } = await openScene({ models: { model: await buildTwoMaterialKnot() } })
  await testScene.evaluate(setUp, { count: 6, material: undefined })
  const { compared, drawn } = await testScene.evaluate(async (testScene) => {
    const { mesh } = testScene
    const compared = testScene.compareWithPlainPrimitives()
    const drawn = [testScene.captureInstancedDraws().length]
    mesh.autoUpdate = false
    testScene.setCamera([0, 0, 50, 0, 0, 100])
    await testScene.runFrames(30, () => testScene.renderWithoutDraws())
    drawn.push(testScene.captureInstancedDraws().length)
    mesh.update(testScene.camera, testScene.renderer)
    return { compared, drawn: [...drawn, testScene.captureInstancedDraws().length] }
  })
  expectSimilarImages(compared)
  expect(drawn).toEqual([drawn[0], drawn[0], 0])
})

test("a shared cut skips baked levels under a caller's material that has a map", async () => {
  const { testScene } = await openScene({ models: { model: await buildIslands() } })
  const { psnr, ownCuts } = await testScene.evaluate(async (testScene) => {
    const { material } = (await testScene.loadSource()).getObjectByProperty("isMesh", true)
    const mesh = await testScene.loadInstances({ count: 1, pixelError: 4, material })
    mesh.setMatrixAt(0, new testScene.THREE.Matrix4())
    await testScene.renderUntilSettled()
    return { ...testScene.compareWithPlainInstances(), ...mesh.stats }
  })
  expect([psnr > 25, ownCuts]).toEqual([true, 0])
})

test("rays return the same instanceId and distance as for a plain InstancedMesh", async () => {
  const { testScene } = await openScene()
  await testScene.evaluate(setUp, { pixelError: 0.1 })
  const hits = await testScene.evaluate(async (testScene) => {
    const { THREE, mesh, camera } = testScene
    mesh.scale.set(1.2, 0.8, 1)
    await testScene.renderUntilSettled()
    const [plain, raycaster, hits] = [testScene.createPlainInstances(), new THREE.Raycaster(), []]
    const summarizeHit = (hit) =>
      hit && { id: hit.instanceId, distance: hit.distance, isClustered: hit.object === mesh }
    // The outer rays are off screen.
    for (let x = -2; x <= 2; x += 0.07) {
      raycaster.setFromCamera(new THREE.Vector2(x, -0.2), camera)
      const [reference, actual] = [plain, mesh].map((object) => summarizeHit(raycaster.intersectObject(object)[0]))
      hits.push({ reference, actual, exact: summarizeHit(await mesh.raycastExact(raycaster)) })
    }
    return hits
  })
  const referenceHits = hits.filter(({ reference }) => reference)
  expect(new Set(referenceHits.map(({ reference }) => reference.id)).size).toBeGreaterThan(2)
  for (const { reference, exact } of hits)
    expect(exact).toEqual(
      reference ? { id: reference.id, distance: expect.closeTo(reference.distance, 1), isClustered: true } : null,
    )
  const matching = referenceHits.filter(
    ({ reference, actual }) => actual?.id === reference.id && Math.abs(actual.distance - reference.distance) < 0.2,
  )
  expect(matching.length).toBeGreaterThan(0.85 * referenceHits.length)
})

test("the mesh is an InstancedMesh, and an invalid option is rejected by name before any request", async () => {
  const { testScene, server } = await openScene()
  const messages = await testScene.evaluate(({ theia }) => {
    const invalid = [
      undefined,
      { count: 0 },
      { count: 1e9 },
      { count: 1, maxDistance: -1 },
      { count: 1, drawMode: "ranges" },
    ]
    return Promise.all(
      invalid.map((options) => theia.InstancedClusteredMesh.load("/model/built", options).catch(String)),
    )
  })
  const expected = [
    /"count" must be/,
    /"count" must be/,
    /to 4194304, got 1000000000/,
    /"maxDistance"/,
    /unknown option "drawMode"/,
  ]
  expect(messages).toEqual(expected.map((pattern) => expect.stringMatching(pattern)))
  expect(server.log).toEqual([])
  const kinds = await testScene.evaluate(async ({ theia, THREE }) => {
    const mesh = await theia.InstancedClusteredMesh.load("/model/built", { count: 2 })
    const isIdentity = mesh.getMatrixAt(1, new THREE.Matrix4()).equals(new THREE.Matrix4())
    return [mesh instanceof theia.InstancedClusteredMesh, mesh instanceof THREE.InstancedMesh, isIdentity]
  })
  expect(kinds).toEqual([true, true, true])
})
