// Builds in formats 2, 3 and 4, in the browser.
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { createTempDirectory } from "../test/cli/support/files.js"
import { writeSample } from "../test/fixtures/sample.ts"
import { buildKnot, buildModel } from "./support/models.js"
import { openTestScene } from "./support/test-scene.js"

const write = (path) => writeSample(path, { triangles: 20_000, uvs: true })
const buildLegacyKnot = (format, name = "knot") =>
  buildModel(`${name}-format-${format}`, write, ["--format", `${format}`])
const getManifestPath = (model) => join(model, "built/manifest.json")

/** Resolves to each cut on the way to the finest, as `testScene.countCracks` describes it. */
function refineToFinest(testScene) {
  return testScene.evaluate(async (testScene) => {
    const mesh = await testScene.load({ backfaceCull: false, occlusionCull: false })
    const cuts = []
    let rebuilds
    const check = () => {
      testScene.renderWithoutDraws()
      if (mesh.stats.indexRebuilds !== rebuilds) cuts.push(testScene.countCracks())
      rebuilds = mesh.stats.indexRebuilds
    }
    const { position, quaternion } = testScene.camera.clone()
    testScene.setCamera("close")
    await testScene.renderUntilSettled(check)
    testScene.camera.position.copy(position)
    testScene.camera.quaternion.copy(quaternion)
    mesh.pixelError = 1e-4
    await testScene.renderUntilSettled(check)
    return cuts
  })
}

async function expectWatertight(model) {
  const { testScene, server } = await openTestScene({ models: { model } })
  const { triangles, build } = JSON.parse(readFileSync(getManifestPath(model), "utf8"))
  server.reorderResponses(60)
  const cuts = await refineToFinest(testScene)
  expect(cuts.filter(({ triangles, openEdges }) => triangles === 0 || openEdges > 0)).toEqual([])
  expect(cuts.at(-1).triangles).toBe(triangles)
  expect(server.log.slice(1).filter(({ url }) => !url.endsWith(`.bin?v=${build}`))).toEqual([])
}

test.each([3, 4])("format %i refines to its source, watertight in every frame", async (format) => {
  await expectWatertight(await buildLegacyKnot(format))
})

const references = join(process.env.THEIA_CORPUS ?? "", "reference/builds")

describe.skipIf(!process.env.THEIA_CORPUS || !existsSync(references))(
  "the original's reference build refines to its source, watertight in every frame",
  () => {
    test.each([2, 3, 4])("in format %i", async (format) => {
      const model = join(createTempDirectory(), "model")
      mkdirSync(model)
      symlinkSync(join(references, `format${format}`), join(model, "built"))
      await expectWatertight(model)
    })
  },
)

test("pages share requests, respect the concurrency limit, and are aborted with the mesh", async () => {
  const model = await buildLegacyKnot(4)
  const { pageCount } = JSON.parse(readFileSync(getManifestPath(model), "utf8"))
  const { testScene, server } = await openTestScene({ models: { model } })
  const options = { pixelError: 1e-4, occlusionCull: false, scheduler: { concurrency: 2 } }
  await testScene.evaluate((testScene, options) => testScene.loadAndSettle(options, ["overview"]), options)
  expect(server.log.length).toBeLessThan(pageCount / 4)

  const { waiting } = server.holdResponses(({ url }) => /level-[01]\.bin/.test(url))
  await testScene.evaluate(
    (testScene, options) => void testScene.loadAndSettle(options, ["overview"]).catch(() => {}),
    options,
  )
  await expect.poll(() => waiting.length).toBeGreaterThan(0)
  await testScene.evaluate((testScene) => testScene.mesh.removeFromParent().dispose())
  await expect.poll(() => server.log.filter(({ aborted }) => aborted).length).toBe(waiting.length)
  expect(waiting.length).toBeLessThanOrEqual(2)
})

test("the legacy reader is fetched only for a legacy build", async () => {
  const { testScene } = await openTestScene({ models: { model: await buildKnot(), old: await buildLegacyKnot(4) } })
  const hasReaderAfter = (model) =>
    testScene.evaluate(async (testScene, model) => {
      await testScene.load({}, model)
      return performance.getEntriesByType("resource").some(({ name }) => name.endsWith("/legacy.js"))
    }, model)
  expect([await hasReaderAfter("model"), await hasReaderAfter("old")]).toEqual([false, true])
})

test("a corrupt page is reported and the rest refines; a corrupt root or manifest fails the load", async () => {
  const model = await buildLegacyKnot(4, "damaged")
  const manifest = JSON.parse(readFileSync(getManifestPath(model), "utf8"))
  const corruptFirstPage = (level) => {
    const path = join(model, "built", manifest.levels.at(level).file)
    writeFileSync(path, readFileSync(path).fill(255, 4, 8))
  }
  corruptFirstPage(0)
  const { testScene, allowMessages } = await openTestScene({ models: { model } })
  allowMessages(/page 0, at byte 0, has a header/)
  const { kind, message, cut } = await testScene.evaluate(async (testScene) => {
    const mesh = await testScene.load({ pixelError: 1e-4, backfaceCull: false, occlusionCull: false })
    const messages = []
    mesh.addEventListener("error", ({ error }) => messages.push(error.message))
    const { kind } = await testScene.renderUntilSettled().catch((error) => error)
    return { kind, message: messages[0], cut: testScene.countCracks() }
  })
  expect(kind).toBe("damaged")
  expect(message).toMatch(/level-0\.bin: corrupt level file: page 0/)
  expect(cut.openEdges).toBe(0)
  expect(cut.triangles).toBeGreaterThan(manifest.triangles * 0.7)

  const getLoadFailure = () =>
    testScene.evaluate((testScene) => testScene.load().catch(({ kind, message }) => `${kind}: ${message}`))
  corruptFirstPage(-1)
  expect(await getLoadFailure()).toMatch(/^damaged: .*has a header that does not match its length/)
  writeFileSync(getManifestPath(model), JSON.stringify({ ...manifest, quantisation: null }))
  expect(await getLoadFailure()).toMatch(
    /^format: .*invalid manifest field "quantisation": expected an object, got null/,
  )
})
