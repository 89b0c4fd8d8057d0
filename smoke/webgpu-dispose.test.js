import { describe, expect, test } from "vitest"
import { buildKnot } from "./support/models.js"
import { openWebGpuTestScene, webGpuBackends } from "./support/webgpu-test-scene.js"

describe.each(webGpuBackends)("on %s", (_, parameters) => {
  test.each([
    ["a plain mesh", { isInstanced: false }],
    ["a mesh with debug colors", { isInstanced: false, debugColour: 1 }],
    ["an instanced mesh", { isInstanced: true }],
  ])("dispose of %s and of its clone dispatches one event each, and frees their render objects", async (_, variant) => {
    const { testScene } = await openWebGpuTestScene(parameters, { models: { model: await buildKnot(8000) } })
    const result = await testScene.evaluate(async (testScene, { isInstanced, debugColour }) => {
      const { THREE, renderer, scene, light } = testScene
      const material = new THREE.MeshLambertMaterial()
      const floor = new THREE.Mesh(new THREE.PlaneGeometry(), material)
      floor.receiveShadow = true
      light.castShadow = true
      renderer.shadowMap.enabled = true
      scene.add(floor)
      await testScene.runFrames(2)
      const countRenderObjects = () => renderer._objects._renderObjects.size
      const initialCount = countRenderObjects()

      const options = { material, occlusionCull: true }
      const mesh = isInstanced
        ? await testScene.loadInstances({ ...options, count: 3 })
        : await testScene.load({ ...options, debugColour })
      mesh.castShadow = true
      const clone = mesh.clone()
      scene.add(clone)
      await testScene.renderUntilSettled()
      const drawnCount = countRenderObjects() - initialCount
      const objects = [mesh, clone, ...mesh.children, ...clone.children]
      const eventCounts = objects.map(() => 0)
      for (const [index, object] of objects.entries()) object.addEventListener("dispose", () => eventCounts[index]++)
      for (const object of [mesh, clone, mesh]) object.removeFromParent().dispose()
      await testScene.runFrames(2)
      return { drawnCount, eventCounts, retainedCount: countRenderObjects() - initialCount }
    }, variant)
    expect(result.drawnCount).toBeGreaterThanOrEqual(2)
    expect(result.eventCounts).toEqual(variant.debugColour ? [1, 1, 1, 1] : [1, 1])
    expect(result.retainedCount).toBe(0)
  })
})
