// `theia preview`, from the command to the image.
import { rmSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { readManifest } from "../cli/support/build-directory.ts"
import { buildSample, runCli, startCli, waitForPreviewUrl } from "../test/cli/support/cli.js"
import { createTempDirectory } from "../test/cli/support/files.js"
import { openPage } from "./support/browser.js"
import { buildColoredKnot, buildKnot } from "./support/models.js"
import { startTestServer } from "./support/test-server.js"
import { findViewer } from "./support/viewer.js"

async function openPreview(...args) {
  const opened = await openPage(await waitForPreviewUrl(startCli(["preview", ...args, "--no-open"])))
  return { ...opened, viewer: await findViewer(opened.page) }
}

test("the preview frames the model in clay, takes --error and --slots, and binds settings to keys", async () => {
  const { page, viewer } = await openPreview(join(await buildKnot(), "built"), "--error", "3", "--slots", "900")
  const framed = await viewer.measureFrame()
  expect(framed.covered).toBeGreaterThan(0.1)
  expect(framed.borderPixels).toBe(0)
  expect(framed.red).toBeGreaterThan(framed.blue + 10)
  const stats = await viewer.getStats()
  expect(stats).toMatchObject({ pixelError: 3, slots: 900 })
  const summary = () => page.locator("summary").textContent()
  await expect.poll(summary).toContain(`of ${stats.totalTriangles.toLocaleString("en")} triangles`)

  await page.keyboard.press("c")
  expect((await viewer.measureFrame()).saturated).toBeGreaterThan(framed.saturated + 0.2)

  await page.keyboard.type("].9fbokuh")
  const settings = { pixelError: 6, detailCap: 1, landingBudgetMs: 6, frozen: true, cullMode: "hide" }
  Object.assign(settings, { backfaceCull: false, occlusionCull: false, budget: false, debugColour: 1 })
  const read = ({ mesh }, names) => Object.fromEntries(names.map((name) => [name, mesh[name]]))
  expect(await viewer.element.evaluate(read, Object.keys(settings))).toEqual(settings)
  await expect.poll(() => page.getByRole("region").innerText()).toMatch(/Pixel error: 6 px.*Freeze the cut: on/s)
})

test("a mesh is built first, and drawn with its own material", async () => {
  const { viewer } = await openPreview(join(await buildColoredKnot(), "source.glb"))
  const { red, green, blue } = await viewer.measureFrame()
  expect(red).toBeGreaterThan(green + 20)
  expect(green).toBeGreaterThan(blue + 50)
})

test("an exported site works under any path of a static host, and its title stays text", async () => {
  const [site, title] = [createTempDirectory(), `Bust <b>"A" & 'B'</b></title>`]
  await runCli(["preview", join(await buildKnot(), "built"), "--export", site, "--title", title, "--error", "4"])
  const { page } = await openPage(`${(await startTestServer({ exhibit: site })).baseUrl}exhibit/index.html`)
  const viewer = await findViewer(page)
  expect((await viewer.measureFrame()).covered).toBeGreaterThan(0.1)
  expect((await viewer.getStats()).pixelError).toBe(4)
  expect([await page.title(), await viewer.element.getAttribute("alt")]).toEqual([title, title])
})

test("the preview reports why a model cannot be shown", async () => {
  const { outputDirectory: directory } = await buildSample({ triangles: 2000 })
  const { head } = readManifest(directory)
  rmSync(join(directory, head))
  const { page, allowMessages } = await openPage(await waitForPreviewUrl(startCli(["preview", directory, "--no-open"])))
  allowMessages(/404/)
  expect(await page.getByRole("alert").textContent()).toContain(head)
})
