// Functions for `testScene.evaluate` that compare shadows with those of a plain Mesh of the source.
import { expect } from "vitest"

/** Puts the knot over a floor, under one light. */
export async function setUpShadows(testScene, { kind, mapSize = 512, side = "FrontSide", bias = 0, options }) {
  const { THREE, renderer, scene } = testScene
  const material = new THREE.MeshLambertMaterial({ side: THREE[side] })
  const [mesh] = await Promise.all([testScene.load({ material, ...options }), testScene.loadSource()])
  const light = Object.assign(new THREE[kind](0xffffff, 2.5), { castShadow: true, decay: 0 })
  light.position.set(2, 3, 8)
  light.shadow.mapSize.setScalar(mapSize)
  light.shadow.bias = bias
  Object.assign(light.shadow.camera, { near: 3, far: 20 })
  const floor = new THREE.Mesh(new THREE.PlaneGeometry(40, 40), new THREE.MeshLambertMaterial())
  floor.position.z = -6
  renderer.shadowMap.enabled = mesh.castShadow = mesh.receiveShadow = floor.receiveShadow = true
  testScene.light.removeFromParent()
  testScene.light = light
  scene.add(light, floor)

  /** Resolves to the fractions of pixels in shadow: for the source, for the mesh only, and for the source only. */
  testScene.compareShadows = async () => {
    // WebGPURenderer draws a shadow map once in each animation frame.
    const getShadowMask = async (capture) => {
      const [shaded, lit] = await testScene.runFrames(
        2,
        (frame) => Object.assign(mesh, { castShadow: frame === 0 }) && capture().data,
      )
      mesh.castShadow = true
      return Array.from({ length: lit.length / 4 }, (_, pixel) => lit[4 * pixel] - shaded[4 * pixel] > 40)
    }
    const [actual, reference] = [
      await getShadowMask(() => testScene.captureImage()),
      await getShadowMask(() => testScene.captureSourceImage()),
    ]
    const fraction = (matches) => actual.filter(matches).length / actual.length
    return {
      shaded: fraction((_, pixel) => reference[pixel]),
      extra: fraction((isShaded, pixel) => isShaded && !reference[pixel]),
      missing: fraction((isShaded, pixel) => !isShaded && reference[pixel]),
    }
  }
}

export async function compareShadowsFromView(testScene, view) {
  testScene.setCamera(view)
  await testScene.renderUntilSettled()
  return testScene.compareShadows()
}

/** Runs in Node.js. It checks a view of the floor with the mesh off screen, and then a view of the mesh. */
export async function expectSourceShadows(testScene) {
  for (const view of [
    [-1, -2, -2, -1.5, -2.2, -6],
    [-5, -3, 3, 0, 0, 0],
  ]) {
    const { shaded, extra, missing } = await testScene.evaluate(compareShadowsFromView, view)
    expect(shaded).toBeGreaterThan(0.01)
    expect(extra + missing).toBeLessThan(0.15 * shaded)
  }
}
