// Streams a view while checking it for cracks, and provides the expected final cut.
import { expect } from "vitest"
import { openTestScene } from "./test-scene.js"

/** Streams the knot's close view, expects every cut on the way to be watertight, and resolves to the last. */
export async function streamWithoutCracks(testScene, url = "/model/built", options = {}) {
  const { cracked, cut } = await testScene.evaluate(
    async (testScene, [url, options]) => {
      testScene.errors = []
      testScene.mesh = await testScene.theia.ClusteredMesh.load(url, {
        backfaceCull: false,
        pixelError: 0.75,
        ...options,
      })
      testScene.mesh.addEventListener("error", (event) => testScene.errors.push(event))
      testScene.scene.add(testScene.mesh)
      testScene.setCamera("close")
      let checked
      const frames = await testScene.renderUntilSettled(() => {
        testScene.renderWithoutDraws()
        if (checked === testScene.mesh.stats.indexRebuilds) return
        checked = testScene.mesh.stats.indexRebuilds
        return testScene.countCracks()
      })
      const { perLevel, drawnTriangles } = testScene.mesh.stats
      return {
        cracked: frames.filter((frame) => frame?.openEdges || frame?.triangles === 0),
        cut: { perLevel, drawnTriangles },
      }
    },
    [url, options],
  )
  expect(cracked).toEqual([])
  return cut
}

let referenceCut

export async function getReferenceCut() {
  referenceCut ??= await streamWithoutCracks((await openTestScene()).testScene)
  return referenceCut
}
