// Each page of examples/, from Vite's development server, where React's StrictMode is in force.
import { join } from "node:path"
import sharp from "sharp"
import { createServer } from "vite"
import { afterAll, beforeAll, expect, test } from "vitest"
import { SOFTWARE_WEBGPU_FLAGS } from "../scripts/lib/chromium.ts"
import { root } from "../scripts/lib/shell.ts"
import { runCli } from "../test/cli/support/cli.js"
import { createTempDirectory } from "../test/cli/support/files.js"
import { writeSample, writeTeapot } from "../test/fixtures/sample.ts"
import { chromiumFlags, openPage } from "./support/browser.js"
import { findViewer } from "./support/viewer.js"

chromiumFlags.push(...SOFTWARE_WEBGPU_FLAGS)
const publicDir = createTempDirectory(afterAll)
let server

beforeAll(async () => {
  await writeSample(join(publicDir, "sample.glb"), { triangles: 20_000 })
  await runCli(["build", join(publicDir, "sample.glb"), join(publicDir, "model")])
  await writeTeapot(join(publicDir, "teapot.glb"))
  await runCli(["build", join(publicDir, "teapot.glb"), join(publicDir, "teapot")])
  server = await createServer({ root: join(root, "examples"), publicDir, logLevel: "error", server: { port: 0 } })
  await server.listen()
})
afterAll(() => server?.close())

/** Follows the link `name` on the index page. */
async function openExample(name) {
  const opened = await openPage(server.resolvedUrls.local[0])
  await opened.page.getByRole("link", { name }).click()
  const getText = () => opened.page.locator("output").textContent()
  return { ...opened, getText, triangles: async () => Number.parseInt(await getText(), 10) }
}

/** Resolves to the position of each screen pixel for which `matches(red, green, blue)` is true. */
async function findPixels(page, matches) {
  const { data, info } = await sharp(await page.screenshot())
    .raw()
    .toBuffer({ resolveWithObject: true })
  const positions = []
  for (let i = 60 * info.width; i < info.width * info.height; i++)
    if (matches(...data.subarray(i * info.channels, (i + 1) * info.channels)))
      positions.push([i % info.width, Math.floor(i / info.width)])
  return positions
}

const isLit = (red, _green, blue) => red > 130 && red >= blue - 5
const getMiddlePixel = (positions) => positions[positions.length >> 1]

test("plain three.js draws the model and refines it", async () => {
  const { page, triangles } = await openExample("Plain")
  await expect.poll(triangles).toBeGreaterThan(2000)
  expect((await findPixels(page, isLit)).length).toBeGreaterThan(10_000)
})

test("the model casts a shadow, and is picked under the pointer", async () => {
  const { page, getText } = await openExample("Shadows")
  const isShadedFloor = (red, _green, blue) => red > 45 && red < 75 && blue > red + 18
  await expect.poll(async () => (await findPixels(page, isShadedFloor)).length).toBeGreaterThan(2000)
  await page.mouse.click(...getMiddlePixel(await findPixels(page, (red, _green, blue) => red > 160 && red > blue + 15)))
  await expect.poll(getText).toMatch(/^(-?\d\.\d{4}(, |$)){3}/)
  const isMarker = (red, green) => red > 240 && green < 70
  await expect.poll(async () => (await findPixels(page, isMarker)).length).toBeGreaterThan(4)
})

test.each(["teapots", "WebGPURenderer"])(
  "the instances example (%s) draws tens of thousands in a few calls, and identifies the clicked one",
  async (name) => {
    const { page, getText } = await openExample(name)
    await expect.poll(getText, { timeout: 60_000 }).toMatch(/^\d\d,\d{3} teapots, [\d,]+ triangles, \d\d? draw calls/)
    await page.mouse.click(240, 200)
    await expect.poll(getText, { timeout: 30_000 }).toMatch(/teapot \d+$/)
  },
)

test("React Three Fiber loads it, renders on demand until it settles, and gets its clicks", async () => {
  const { page, triangles, allowMessages } = await openExample("React")
  allowMessages(/deprecated/) // React Three Fiber's own uses of three.js
  await expect.poll(triangles).toBeGreaterThan(200)
  const [small, lit] = [await triangles(), await findPixels(page, isLit)]
  await page.mouse.click(...getMiddlePixel(lit))
  await expect.poll(triangles).toBeGreaterThan(1.5 * small)
  expect((await findPixels(page, isLit)).length).toBeGreaterThan(3 * lit.length)
})

test("three-theia/viewer defines the element", async () => {
  const { page } = await openExample("viewer")
  expect((await (await findViewer(page)).measureFrame()).covered).toBeGreaterThan(0.1)
})
