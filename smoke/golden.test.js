// Format 5 is frozen. Each build was made by the version that introduced its feature, and is never regenerated.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { root } from "../scripts/lib/shell.ts"
import { runCli } from "../test/cli/support/cli.js"
import { goldenSources } from "../test/fixtures/golden-sources.ts"
import { openPage } from "./support/browser.js"
import { startTestServer } from "./support/test-server.js"

const expectNearValues = (tolerance, values) =>
  values.map((value) => expect.toSatisfy((found) => Math.abs(found - value) <= tolerance, `near ${value}`))

const directories = Object.fromEntries(
  Object.keys(goldenSources).map((name) => [name, join(root, "test/golden", name)]),
)

test.each(Object.keys(directories))("the golden build %s passes inspection", async (name) => {
  expect(await runCli(["inspect", join(directories[name], "built")])).toContain("No errors")
})

test("each golden build draws what was recorded for it", async () => {
  const { page } = await openPage((await startTestServer(directories)).baseUrl)
  for (const [name, directory] of Object.entries(directories)) {
    const recorded = JSON.parse(readFileSync(join(directory, "drawn.json"), "utf8"))
    const expression = `import("/theia/smoke/support/page/golden.js").then((page) => page.describeDrawing("${name}"))`
    // Triangles are exact. The GPU's formats and three.js's shading may round differently.
    expect.soft(await page.evaluate(expression), name).toEqual({
      ...recorded,
      attributes: expectNearValues(0.002, recorded.attributes),
      pictures: expectNearValues(4, recorded.pictures),
    })
  }
})
