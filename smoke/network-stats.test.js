// Compares `stats.network` with the server's log, for the requests that the core does not schedule.
import { expect, test } from "vitest"
import { writeSample } from "../test/fixtures/sample.ts"
import { buildIslands, setUpSheet } from "./support/islands.js"
import { buildModel } from "./support/models.js"
import { openTestScene } from "./support/test-scene.js"

function expectStatsMatchLog(network, entries) {
  expect(network).toEqual({
    queued: 0,
    inFlight: 0,
    completed: entries.length,
    requests: entries.length,
    aborted: 0,
    failures: 0,
    bytes: entries.reduce((sum, { bytes }) => sum + bytes, 0),
  })
}

test.each([
  ["tiles", 1024],
  ["images", 512],
])("stats.network counts the requests for %s", async (_, side) => {
  const { testScene, server } = await openTestScene({ models: { model: await buildIslands({ side }) } })
  await testScene.evaluate(setUpSheet)
  const network = await testScene.evaluate(async (testScene) => {
    const mesh = await testScene.load()
    await testScene.settleSheetView(0.3)
    return mesh.stats.network
  })
  // The first two requests are for the manifest and the head file.
  expectStatsMatchLog(network, server.log.slice(2))
})

test("stats.network counts the real requests and bytes of a legacy build", async () => {
  const write = (path) => writeSample(path, { triangles: 20_000, uvs: true })
  const { testScene, server } = await openTestScene({
    models: { model: await buildModel("knot-format-4", write, ["--format", "4"]) },
  })
  const { network } = await testScene.evaluate((testScene) =>
    testScene.loadAndSettle({ pixelError: 1e-4, occlusionCull: false }, ["overview"]),
  )
  // The first request is for the manifest.
  expectStatsMatchLog(network, server.log.slice(1))
})
