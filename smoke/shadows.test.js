// Compares shadows with those of a plain Mesh of the source.
import { describe, expect, test } from "vitest"
import { compareShadowsFromView, expectSourceShadows, setUpShadows } from "./support/shadows.js"
import { oldestAndNewestThree, openTestScene } from "./support/test-scene.js"

describe.each(oldestAndNewestThree)("on %s", (three) => {
  test.each(["DirectionalLight", "SpotLight", "PointLight"])(
    "a %s's shadows fall from off screen, and on the mesh",
    async (kind) => {
      const { testScene } = await openTestScene({ three, callsUpdate: false })
      await testScene.evaluate(setUpShadows, {
        kind,
        options: { pixelError: 0.75, drawMode: kind === "SpotLight" ? "ranges" : "compact" },
      })
      await expectSourceShadows(testScene)
    },
  )

  test.each([128, 2048])("a double-sided surface has no acne under a map of %i texels", async (mapSize) => {
    const { testScene } = await openTestScene({ three, callsUpdate: false })
    await testScene.evaluate(setUpShadows, {
      kind: "DirectionalLight",
      mapSize,
      side: "DoubleSide",
      bias: -1.5 / mapSize,
    })
    const { extra } = await testScene.evaluate(compareShadowsFromView, mapSize > 1000 ? "overview" : "close")
    expect(extra).toBeLessThan(0.003)
  })

  test("the shadow's cut follows the map's size, and not the camera", async () => {
    const counts = []
    for (const mapSize of [64, 512]) {
      const { testScene } = await openTestScene({ three, callsUpdate: false })
      await testScene.evaluate(setUpShadows, { kind: "DirectionalLight", mapSize })
      for (const view of ["close", "far"])
        counts.push(
          await testScene.evaluate(async (testScene, view) => {
            testScene.setCamera(view)
            await testScene.renderUntilSettled()
            return testScene.captureTriangles().length / 9 - testScene.mesh.stats.drawnTriangles
          }, view),
        )
    }
    expect([counts[1], counts[3]]).toEqual([counts[0], counts[2]])
    expect(counts[2]).toBeGreaterThan(4 * counts[0])
  })
})
