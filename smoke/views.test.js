// Compares cameras, passes and transforms with a plain Mesh of the source, without calling `update`.
import { describe, expect, test } from "vitest"
import { buildKnot } from "./support/models.js"
import { oldestAndNewestThree, openTestScene } from "./support/test-scene.js"

/** Each function runs in the page and configures the test scene. */
const arrangements = {
  "an orthographic camera, zoomed in": ({ THREE }, testScene) => {
    testScene.camera = Object.assign(new THREE.OrthographicCamera(-4, 4, 3, -3, -20, 20), { zoom: 3 })
    testScene.setCamera([3, 1, 2, 1.5, 0.5, 0])
  },
  "a view offset": (testScene) => testScene.camera.setViewOffset(960, 720, 500, 250, 240, 180),
  "a pixel ratio of 2": (testScene) => testScene.renderer.setPixelRatio(2),
  "a parent with non-uniform scale": ({ THREE, scene, mesh }) => {
    const parent = new THREE.Group().add(mesh)
    scene.add(parent)
    parent.scale.set(2.5, 0.4, 1)
    mesh.rotation.set(0.5, 0.2, 0.9)
  },
  "a mirrored scale": ({ mesh }) => mesh.scale.set(-1, 1, 1.2),
  "a mirrored camera": ({ camera }) => {
    camera.updateProjectionMatrix = () => {}
    camera.projectionMatrix.elements[0] *= -1
  },
  "a scale of 0.001": ({ mesh, camera }) => {
    for (const vector of [mesh.scale, camera.position]) vector.multiplyScalar(0.001)
    Object.assign(camera, { near: 5e-5, far: 0.1 })
  },
  "a scale of 1000": ({ mesh, camera }) => {
    for (const vector of [mesh.scale, camera.position]) vector.multiplyScalar(1000)
    Object.assign(camera, { near: 50, far: 1e5 })
  },
  "a clipping plane": ({ THREE, renderer, mesh }) => {
    renderer.localClippingEnabled = true
    mesh.material = new THREE.MeshNormalMaterial({ side: THREE.DoubleSide })
    mesh.material.clippingPlanes = [new THREE.Plane(new THREE.Vector3(0, 0, -1), -0.3)]
  },
  "a near plane that cuts the surface": ({ camera }) => Object.assign(camera, { near: 2.2 }),
  "a transparent material": ({ THREE, mesh }) => {
    mesh.material = new THREE.MeshNormalMaterial({
      transparent: true,
      blending: THREE.AdditiveBlending,
      opacity: 0.3,
      depthWrite: false,
    })
  },
  "a double-sided overrideMaterial": ({ THREE, scene, camera }) => {
    scene.overrideMaterial = new THREE.MeshNormalMaterial({ side: THREE.DoubleSide })
    camera.near = 2.2
  },
  "a ShaderMaterial that moves vertices": ({ THREE, mesh }) => {
    mesh.material = new THREE.ShaderMaterial({
      vertexShader: `varying vec3 n; void main() {
        n = normal; gl_Position = projectionMatrix * modelViewMatrix * vec4(position * vec3(0.9, 0.9, 1.), 1.); }`,
      fragmentShader: "varying vec3 n; void main() { gl_FragColor = vec4(normalize(n) * .5 + .5, 1.); }",
    })
  },
  "a render target and a second pass": ({ THREE, renderer, scene }, testScene) => {
    const target = new THREE.WebGLRenderTarget(480, 360)
    const screen = new THREE.Mesh(
      new THREE.PlaneGeometry(2, 2),
      new THREE.MeshBasicMaterial({ map: target.texture, transparent: true }),
    )
    testScene.draw = () => {
      renderer.setRenderTarget(target)
      renderer.render(scene, testScene.camera)
      renderer.setRenderTarget(null)
      renderer.render(screen, new THREE.OrthographicCamera(-1, 1, 1, -1, -1, 1))
    }
  },
  "picking on the GPU with the same camera": ({ THREE, renderer, scene, camera }, testScene) => {
    const target = new THREE.WebGLRenderTarget(1, 1)
    testScene.draw = () => {
      renderer.render(scene, camera)
      camera.setViewOffset(240, 180, 150, 60, 1, 1)
      renderer.setRenderTarget(target)
      renderer.render(scene, camera)
      renderer.setRenderTarget(null)
      camera.clearViewOffset()
    }
  },
  "a mirror": async ({ THREE, scene }, testScene) => {
    const { Reflector } = await testScene.importAddon("objects/Reflector.js")
    const options = { textureWidth: 240, textureHeight: 180, multisample: 0, color: 0x808080 }
    const mirror = new Reflector(new THREE.PlaneGeometry(30, 30), options)
    mirror.position.z = -0.5
    scene.add(mirror)
    testScene.setCamera([7, 2, 4, 0, 0, -1])
  },
  "one camera in two viewports": ({ renderer, scene, camera }, testScene) => {
    renderer.setScissorTest(true)
    testScene.draw = () => {
      for (const [left, view] of [
        [0, "close"],
        [120, "behind"],
      ]) {
        renderer.setViewport(left, 0, 120, 180)
        renderer.setScissor(left, 0, 120, 180)
        testScene.setCamera(view)
        renderer.render(scene, camera)
      }
    }
  },
}

/** Settles an arrangement, and compares its image and what later frames upload. */
async function measureArrangement(testScene, text) {
  await Promise.all([
    testScene.load({ pixelError: 0.25, material: new testScene.THREE.MeshNormalMaterial() }),
    testScene.loadSource(),
  ])
  testScene.setCamera("close")
  await new Function(`return ${text}`)()(testScene, testScene)
  testScene.camera.updateProjectionMatrix()
  await testScene.renderUntilSettled()
  const { calls } = testScene.gl.uploads
  await testScene.runFrames(12, () => testScene.renderWithoutDraws())
  const uploads = testScene.gl.uploads.calls - calls
  return {
    ...testScene.compareWithSource({ margin: 1 }),
    uploads,
    fraction: testScene.mesh.stats.drawnTriangles / 60_024,
  }
}

function expectSourceImage({ psnr, holes, covered, uploads }) {
  expect({ holes, uploads }).toEqual({ holes: 0, uploads: 0 })
  expect(covered).toBeGreaterThan(0.1)
  expect(psnr).toBeGreaterThan(32)
}

describe.each(oldestAndNewestThree)("on %s", (three) => {
  test.each(Object.entries(arrangements))("%s gives the source's image, and then no uploads", async (_, arrange) => {
    const { testScene } = await openTestScene({ three, callsUpdate: false })
    expectSourceImage(await testScene.evaluate(measureArrangement, String(arrange)))
  })

  const depths = three === "three" ? ["logarithmicDepthBuffer", "reversedDepthBuffer"] : ["logarithmicDepthBuffer"]
  test.each(depths)("%s changes nothing", async (name) => {
    const { testScene } = await openTestScene({ three, callsUpdate: false, renderer: { [name]: true } })
    const result = await testScene.evaluate(measureArrangement, "() => {}")
    expectSourceImage(result)
    expect(result.fraction).toBeLessThan(0.5)
  })

  test("the very first render draws, and a callback of the application's does not stop the updates", async () => {
    const { testScene } = await openTestScene({ three, callsUpdate: false })
    const { first, calls, box, last } = await testScene.evaluate(async (testScene) => {
      const [mesh, source] = await Promise.all([testScene.load({ pixelError: 0.25 }), testScene.loadSource()])
      const getBoxValues = (object, precise) =>
        Object.values(new testScene.THREE.Box3().setFromObject(object, precise)).flatMap((v) => v.toArray?.() ?? [])
      let calls = 0
      mesh.onBeforeRender = () => calls++
      const box = [getBoxValues(mesh)]
      const first = testScene.compareWithSource({ margin: 5 })
      await testScene.renderUntilSettled()
      box.push(getBoxValues(mesh, true), getBoxValues(source, true))
      return { first, calls, box, last: testScene.compareWithSource() }
    })
    expect([first.holes, first.covered > 0.2, calls > 1, last.psnr > 32]).toEqual([0, true, true, true])
    for (const actual of box.slice(0, 2)) expect(actual).toEqual(box[2].map((value) => expect.closeTo(value, 3)))
  })

  test("the error on screen is the same at any scale", async () => {
    const { testScene } = await openTestScene({ three, callsUpdate: false })
    const drawn = await testScene.evaluate(async (testScene) => {
      const drawn = []
      for (const scale of [1, 0.001, 1000]) {
        testScene.mesh?.removeFromParent().dispose()
        ;(await testScene.load()).scale.setScalar(scale)
        Object.assign(testScene.camera, { near: 0.05 * scale, far: 100 * scale }).updateProjectionMatrix()
        testScene.setCamera([2.6, 1.6, 2.2, 0.6, 0.2, 0].map((value) => value * scale))
        await testScene.renderUntilSettled()
        drawn.push(testScene.mesh.stats.drawnTriangles)
      }
      return drawn
    })
    expect(drawn.map((count) => count / drawn[0])).toEqual([1, expect.closeTo(1, 2), expect.closeTo(1, 2)])
  })

  test("two eyes of an ArrayCamera keep streaming while animation frames are paused", async () => {
    const { testScene } = await openTestScene({ three, callsUpdate: false })
    const result = await testScene.evaluate(async (testScene) => {
      const { THREE } = testScene
      window.requestAnimationFrame = () => {}
      await Promise.all([
        testScene.load({ pixelError: 0.25, material: new THREE.MeshNormalMaterial() }),
        testScene.loadSource(),
      ])
      const eyes = [0, 1].map((side) => {
        const eye = Object.assign(new THREE.PerspectiveCamera(50, 2 / 3, 0.05, 100), {
          viewport: new THREE.Vector4(120 * side, 0, 120, 180),
        })
        eye.position.set(side - 0.5, 0, 4)
        eye.updateMatrixWorld()
        return eye
      })
      testScene.camera = new THREE.ArrayCamera(eyes)
      testScene.camera.position.z = 4
      const timer = setInterval(() => testScene.renderWithoutDraws(), 11)
      await testScene.mesh.settled()
      clearInterval(timer)
      testScene.renderWithoutDraws()
      const { calls } = testScene.gl.uploads
      testScene.renderWithoutDraws()
      return { uploads: testScene.gl.uploads.calls - calls, ...testScene.compareWithSource({ margin: 1 }) }
    })
    expectSourceImage(result)
  })

  test("a wireframe has the source's lines, back faces too, and follows the cut", async () => {
    const { testScene } = await openTestScene({ three, callsUpdate: false, models: { model: await buildKnot(5000) } })
    const [coarse, fine] = await testScene.evaluate(async (testScene) => {
      const material = new testScene.THREE.MeshBasicMaterial({ wireframe: true })
      const [mesh] = await Promise.all([testScene.load({ material, drawMode: "ranges" }), testScene.loadSource()])
      testScene.setCamera("close")
      const results = []
      for (mesh.pixelError of [20, 0.001]) {
        await testScene.renderUntilSettled()
        results.push(testScene.compareWithSource({ margin: 0 }))
      }
      return results
    })
    expect(coarse.holes).toBeGreaterThan(3000)
    expect(fine.holes).toBeLessThan(100)
  })

  test("a clone shares the pages, has its own cut, and outlives the original", async () => {
    const { testScene, server } = await openTestScene({ three, callsUpdate: false })
    const before = await testScene.evaluate(async (testScene) => {
      await testScene.loadSource()
      await testScene.loadAndSettle({ pixelError: 0.25 }, ["overview"])
      return testScene.gl.objects.Buffer
    })
    const requests = server.log.length
    const { drawn, buffers, psnr, json } = await testScene.evaluate(async (testScene) => {
      const original = testScene.mesh
      const [clone] = new testScene.THREE.Group().add(original).clone().children
      clone.position.z = -60
      testScene.scene.add(original, clone)
      await testScene.renderUntilSettled()
      const [drawn, buffers] = [[original, clone].map(({ stats }) => stats.drawnTriangles), testScene.gl.objects.Buffer]
      original.removeFromParent().dispose()
      clone.geometry.dispose()
      clone.position.z = 0
      testScene.mesh = clone
      await testScene.renderUntilSettled()
      return {
        drawn,
        buffers,
        json: testScene.scene.toJSON().object.children.length,
        psnr: testScene.compareWithSource().psnr,
      }
    })
    expect([drawn[1] < drawn[0] / 3, buffers, psnr > 32, json]).toEqual([true, before + 1, true, 3])
    expect(server.log.length).toBeLessThan(requests + 3)
  })
})
