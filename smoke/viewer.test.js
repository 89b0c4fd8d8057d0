// <theia-viewer>, driven by mouse, touch and keyboard input.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { BoxGeometry } from "three"
import { expect, test } from "vitest"
import { openPage } from "./support/browser.js"
import { buildKnot, buildModel } from "./support/models.js"
import { isRangeRequest, startTestServer } from "./support/test-server.js"
import { findViewer } from "./support/viewer.js"

const [width, height] = [480, 360]
/** These are survey coordinates, at which float32 would lose centimeters. */
const FAR = [500_000, 200, -4_000_000]

/** A cube with sides of 2 around FAR. */
function buildCube() {
  const { index, attributes } = new BoxGeometry(2, 2, 2, 8, 8, 8)
  const lines = []
  for (let v = 0; v < attributes.position.count; v++)
    lines.push(`v ${FAR.map((center, k) => center + attributes.position.getComponent(v, k)).join(" ")}`)
  for (let i = 0; i < index.count; i += 3) lines.push(`f ${[0, 1, 2].map((k) => index.getX(i + k) + 1).join(" ")}`)
  return buildModel("far-cube", (path) => writeFileSync(path, lines.join("\n")), [], "source.obj")
}
const toSourcePoint = (x, y, z) => [FAR[0] + x, FAR[1] + y, FAR[2] + z]
/** The cube's front face is 5 away. */
const frontView = `eye=${toSourcePoint(0, 0, 6)}&target=${toSourcePoint(0, 0, 0)}`
const unitsPerPixel = (5 * 2 * Math.tan((20 * Math.PI) / 180)) / height

const distance = (a, b) => Math.hypot(...a.map((value, k) => value - b[k]))
const closeTo = (numbers, digits = 2) => numbers.map((number) => expect.closeTo(number, digits))

/** Serves a page with this body, the viewer's script, and the model at /model/built. */
async function servePage(model, body) {
  const directory = await model
  const script = '<script type="module" src="/theia/dist/preview/viewer.js"></script>'
  const head = '<!doctype html><meta name="viewport" content="width=device-width"><link rel="icon" href="data:,">'
  writeFileSync(join(directory, "page.html"), `${head}${script}<body style="margin: 0">${body}`)
  const server = await startTestServer({ model: directory })
  return { server, baseUrl: `${server.baseUrl}model/page.html` }
}

async function openViewer(model, attributes = "linked", options = {}) {
  const { server, baseUrl } = await servePage(model, `<theia-viewer src="built" ${attributes}></theia-viewer>`)
  const opened = await openPage(baseUrl, options)
  return { ...opened, server, viewer: await findViewer(opened.page) }
}

const openCube = (attributes = "", options = {}) =>
  openViewer(buildCube(), `linked view="${frontView}" ${attributes}`, options)

async function drag(page, from, to, button = "left") {
  await page.mouse.move(...from)
  await page.mouse.down({ button })
  await page.mouse.move(...to, { steps: 3 })
  await page.mouse.up({ button })
}

test("dragging orbits around the target, and in fly mode turns the camera without moving it", async () => {
  const { page, viewer } = await openCube()
  await drag(page, [240, 150], [200, 150])
  const eye = await viewer.getViewField("eye")
  expect(distance(eye, toSourcePoint(0, 0, 6))).toBeGreaterThan(1)
  expect(distance(eye, FAR)).toBeCloseTo(6, 3)

  await page.getByRole("button", { name: "Fly" }).click()
  await drag(page, [240, 150], [200, 150])
  const target = await viewer.getViewField("target")
  expect(await viewer.getViewField("eye")).toEqual(closeTo(eye, 4))
  expect(distance(target, FAR)).toBeGreaterThan(0.3)

  await page.mouse.wheel(0, -300)
  await expect.poll(async () => distance(await viewer.getViewField("eye"), target)).toBeLessThan(5.5)
  expect(distance(await viewer.getViewField("eye"), await viewer.getViewField("target"))).toBeCloseTo(6, 3)
})

test("zooming approaches the surface without going through it, and a double click focuses there", async () => {
  const { page, viewer } = await openCube()
  await page.mouse.move(width / 2, height / 2)
  for (let step = 0; step < 20; step++) await page.mouse.wheel(0, -400)
  await viewer.waitUntilSettled()
  const gap = (await viewer.getViewField("eye"))[2] - toSourcePoint(0, 0, 1)[2]
  expect(gap).toBeGreaterThan(0)
  expect(gap).toBeLessThan(0.2)

  await viewer.element.evaluate((element, view) => (element.view = view), frontView)
  await page.mouse.dblclick(width / 2 + 50, height / 2)
  await expect.poll(() => viewer.getViewField("target")).toEqual(closeTo(toSourcePoint(50 * unitsPerPixel, 0, 1), 3))
})

test("two clicks measure in the source's units, far from its origin too", async () => {
  const { page, viewer } = await openCube('units="m"')
  const getText = () => page.locator("#measure").textContent()
  await page.getByRole("button", { name: "Measure" }).click()
  await page.mouse.click(5, 5)
  await expect.poll(getText).toContain("no surface")
  await page.mouse.click(width / 2 - 60, height / 2 + 40)
  await drag(page, [240, 150], [260, 150], "right")
  await drag(page, [260, 150], [240, 150], "right")
  await page.mouse.click(width / 2 + 60, height / 2 - 50)
  await expect.poll(getText).toContain(" m\n")
  expect(Number.parseFloat(await getText())).toBeCloseTo(150 * unitsPerPixel, 3)
  expect((await viewer.getViewField("measure")).slice(0, 3)).toEqual(
    closeTo(toSourcePoint(-60 * unitsPerPixel, -40 * unitsPerPixel, 1), 3),
  )
  const dot = await page.locator("#ruler circle").last().boundingBox()
  expect([dot.x + dot.width / 2, dot.y + dot.height / 2]).toEqual(closeTo([width / 2 + 60, height / 2 - 50], 0))
})

test("a section shows the inside, which is picked instead of the clipped surface", async () => {
  const { page, viewer } = await openCube()
  const unclipped = await viewer.measureFrame()
  await page.keyboard.press("x")
  const cut = await viewer.measureFrame()
  expect(cut.covered / unclipped.covered).toBeCloseTo((5 / 6) ** 2, 1)
  expect(cut.red).toBeGreaterThan(2 * cut.green)

  await page.keyboard.press("m")
  await viewer.waitUntilSettled()
  await page.mouse.click(width / 2, height / 2)
  await expect.poll(() => viewer.getViewField("measure")).toEqual(closeTo(toSourcePoint(0, 0, -1)))

  await page.getByRole("slider").fill("0.25")
  expect(Number(await page.locator("output").textContent())).toBe(toSourcePoint(0, 0, -0.5)[2])
  await page.keyboard.press("x")
  expect(await viewer.measureFrame()).toEqual(unclipped)
})

test("the URL stores and restores the view, and an invalid link shows the entire model", async () => {
  const { page, viewer } = await openCube("", { permissions: ["clipboard-read", "clipboard-write"] })
  await drag(page, [240, 150], [220, 160])
  await page.keyboard.type("m\nxgccc")
  await expect.poll(() => page.url()).toMatch(/#eye=.*&fly&section=z,0.5&measure=5.*&shading=clay$/)
  await page.keyboard.press("l")
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(page.url())
  const [image, [baseUrl, view]] = [await viewer.measureFrame(), page.url().split("#")]

  await page.reload()
  await findViewer(page)
  expect(await viewer.element.evaluate(({ view }) => view)).toBe(view)
  expect((await viewer.measureFrame()).covered).toBeCloseTo(image.covered, 3)

  await page.goto(`${baseUrl}#eye=1,2&target=NaN,0,0&section=w,9&shading=<b>&measure=1e999,0,0`)
  await expect.poll(() => viewer.getViewField("target")).toEqual(FAR)
  expect(await viewer.measureFrame()).toMatchObject({
    borderPixels: 0,
    covered: expect.toSatisfy((fraction) => fraction > 0.1),
  })
})

test("every shading mode draws a distinct image", async () => {
  const { page, viewer } = await openViewer(buildKnot(), 'linked error="4"')
  const colors = new Set()
  for (let shading = 0; shading < 6; shading++) {
    await page.keyboard.press("c")
    const { covered, red, green, blue } = await viewer.measureFrame()
    expect(covered).toBeGreaterThan(0.02)
    colors.add([red, green, blue].map(Math.round).join())
  }
  expect(colors.size).toBe(5) // The knot has no materials, so two modes draw it in clay.
})

test("the keyboard alone reaches the viewer, moves the camera and operates the tools", async () => {
  const { page, viewer } = await openViewer(buildCube(), `view="${frontView}" alt="A cube"`)
  await page.keyboard.press("Tab")
  expect(await page.getByRole("application", { name: "A cube" }).evaluate((it) => it.matches(":focus"))).toBe(true)
  await page.keyboard.press("Enter")
  await expect.poll(() => viewer.getViewField("eye")).toEqual(closeTo(toSourcePoint(0, 0, 3.5), 3))

  for (const [key, axis, sign] of [
    ["d", 0, 1],
    ["e", 1, 1],
    ["s", 2, 1],
    ["+", 2, -1],
    ["ArrowLeft", 0, -1],
  ]) {
    const before = await viewer.getViewField("eye")
    await page.keyboard.press(key)
    expect([key, Math.sign((await viewer.getViewField("eye"))[axis] - before[axis])]).toEqual([key, sign])
  }

  for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key)
  await page.getByRole("button", { name: "Measure", pressed: true }).waitFor()
  await page.keyboard.press("Escape")
  await page.getByRole("button", { name: "Measure", pressed: false }).waitFor()
})

test("on a phone everything fits, a finger turns, two zoom and a double tap focuses", async () => {
  const phone = { viewport: { width: 360, height: 640 }, hasTouch: true, isMobile: true, reducedMotion: "reduce" }
  const { page, viewer } = await openCube('stats style="height: 100vh"', phone)
  const session = await page.context().newCDPSession(page)
  let timestamp = Date.now() / 1000
  async function touch(...steps) {
    for (const [i, points] of [...steps, []].entries()) {
      const type = i === 0 ? "touchStart" : points.length ? "touchMove" : "touchEnd"
      // A drag pauses before it ends, or it would be a fling, and the next tap would only stop that.
      timestamp += type === "touchEnd" && i > 1 ? 0.3 : 0.03
      await session.send("Input.dispatchTouchEvent", {
        type,
        timestamp,
        touchPoints: points.map(([x, y]) => ({ x, y })),
      })
    }
    await viewer.waitUntilSettled()
  }
  await touch([[180, 320]])
  await touch([[180, 320]])
  expect(await viewer.getViewField("eye")).toEqual(closeTo(toSourcePoint(0, 0, 3.5)))
  await touch(
    [
      [160, 320],
      [200, 320],
    ],
    [
      [150, 320],
      [210, 320],
    ],
    [
      [140, 320],
      [220, 320],
    ],
  )
  expect((await viewer.getViewField("eye"))[2]).toBeLessThan(toSourcePoint(0, 0, 2.5)[2])
  await touch([[180, 320]], [[150, 320]], [[120, 320]])
  expect((await viewer.getViewField("eye"))[0]).toBeGreaterThan(toSourcePoint(0.3, 0, 0)[0])

  for (const name of ["Measure", "Section", "Statistics", "Help"]) await page.locator("#toolbar").getByLabel(name).tap()
  await viewer.waitUntilSettled()
  const panels = await page.locator(".panel:visible").evaluateAll((all) =>
    all.map((panel) => {
      const { left, right, top, bottom } = panel.getBoundingClientRect()
      return [
        panel.id,
        left >= 0 && right <= 360 && top >= 0 && bottom <= 640 && panel.scrollWidth <= panel.clientWidth,
      ]
    }),
  )
  expect(Object.fromEntries(panels)).toEqual({ stats: true, keys: true, measure: true, section: true, toolbar: true })
})

test("two viewers stop rendering once they have settled, and the wheel scrolls past one that is not in use", async () => {
  const tag = '<theia-viewer src="built" error="4" style="width: 240px"></theia-viewer>'
  const { page } = await openPage((await servePage(buildKnot(), `${tag}${tag}<p style="height: 2000px">`)).baseUrl)
  const viewers = [await findViewer(page, 0), await findViewer(page, 1)]
  const countFrames = (ms) =>
    page.evaluate(async (ms) => {
      let frames = 0
      for (const { mesh } of document.querySelectorAll("theia-viewer")) mesh.onAfterRender = () => frames++
      await new Promise((resolve) => setTimeout(resolve, ms))
      return frames
    }, ms)
  await drag(page, [100, 60], [140, 60])
  await expect.poll(() => countFrames(1500)).toBe(0)
  for (const viewer of viewers) expect((await viewer.measureFrame()).covered).toBeGreaterThan(0.1)

  const eye = await viewers[1].getViewField("eye")
  await page.mouse.move(100, 240)
  await page.mouse.wheel(0, 100)
  await expect.poll(() => page.evaluate(() => scrollY)).toBeGreaterThan(0)
  expect(await viewers[1].getViewField("eye")).toEqual(eye)
})

test("the progress bar shows while pages load, and an error message shows until the failure ends", async () => {
  const { server, baseUrl } = await servePage(buildKnot(), '<theia-viewer src="built"></theia-viewer>')
  server.failRequests(Number.POSITIVE_INFINITY, 503, isRangeRequest)
  const { page, allowMessages } = await openPage(baseUrl)
  allowMessages(/503/)
  const notice = () => page.locator("#notice").textContent()
  await expect.poll(notice).toMatch(/^Some detail is missing.*503/)
  expect(await page.getByRole("progressbar").evaluate(({ value }) => value)).toBeLessThan(1)
  server.failRequests(0)
  await page.getByRole("progressbar").waitFor({ state: "hidden", timeout: 60_000 })
  expect(await notice()).toBe("")
})

test("a failed load can be tried again, src can change, and removal ends the workers", async () => {
  const { server, baseUrl } = await servePage(buildKnot(), '<theia-viewer src="built" error="4"></theia-viewer>')
  server.failRequests(1, 404, () => true)
  const { page, allowMessages } = await openPage(baseUrl)
  allowMessages(/404/)
  expect(await page.getByRole("alert").textContent()).toMatch(/cannot be shown.*manifest.json.*404/)
  await page.getByRole("button", { name: "Try again" }).click()
  const viewer = await findViewer(page)

  const events = await viewer.element.evaluate(async (element) => {
    const next = (src) =>
      new Promise((resolve) => {
        element.onload = element.onerror = ({ type }) => resolve(type)
        element.src = "abandoned"
        element.src = src
      })
    return [await next("missing"), await next("built/manifest.json")]
  })
  expect(events).toEqual(["error", "load"])
  expect((await viewer.measureFrame()).covered).toBeGreaterThan(0.1)
  expect(page.workers()).not.toEqual([])
  await page.getByRole("button", { name: "Section" }).click()
  await viewer.waitUntilSettled()
  await viewer.element.evaluate((element) => element.remove())
  await expect.poll(() => page.workers()).toEqual([])
})

test("a browser without WebGL 2 gets an error message", async () => {
  const without = "<script>HTMLCanvasElement.prototype.getContext = () => null</script>"
  const { page } = await openPage((await servePage(buildCube(), `${without}<theia-viewer src="built">`)).baseUrl)
  expect(await page.getByRole("alert").textContent()).toContain("no WebGL 2")
})
