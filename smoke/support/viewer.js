// Drives a <theia-viewer>.
import { expect } from "vitest"

/** Runs in the page. Renders a frame, and measures its coverage, its covered border pixels and its mean color. */
function measureImage(element) {
  const canvas = element.shadowRoot.querySelector("canvas")
  element.mesh.dispatchEvent({ type: "change" })
  // This runs after the viewer's callback and before the frame is presented, which clears the canvas.
  return new Promise((resolve) =>
    requestAnimationFrame(() => {
      const { width, height } = canvas
      const copy = new OffscreenCanvas(width, height).getContext("2d")
      copy.drawImage(canvas, 0, 0)
      const { data } = copy.getImageData(0, 0, width, height)
      const sums = { red: 0, green: 0, blue: 0, saturated: 0 }
      let [drawn, borderPixels] = [0, 0]
      for (let pixel = 0; pixel < width * height; pixel++) {
        const [red, green, blue, alpha] = data.subarray(4 * pixel, 4 * pixel + 4)
        if (alpha < 255) continue
        drawn++
        if ((pixel + 1) % width < 2 || pixel < width || pixel >= width * (height - 1)) borderPixels++
        const saturated = Math.max(green, blue) > red + 20
        for (const [name, value] of Object.entries({ red, green, blue, saturated })) sums[name] += value
      }
      for (const name in sums) sums[name] /= drawn
      resolve({ covered: drawn / (width * height), borderPixels, ...sums })
    }),
  )
}

/** Resolves once the viewer has loaded its model. */
export async function findViewer(page, index = 0) {
  const element = page.locator("theia-viewer").nth(index)
  await expect.poll(() => element.evaluate(({ mesh }) => !!mesh)).toBe(true)
  const viewer = {
    element,
    async waitUntilSettled() {
      await element.evaluate(async ({ mesh }) => {
        mesh.dispatchEvent({ type: "change" })
        await new Promise(requestAnimationFrame)
        await mesh.settled()
      })
    },
    measureFrame: () => viewer.waitUntilSettled().then(() => element.evaluate(measureImage)),
    getStats: () => viewer.waitUntilSettled().then(() => element.evaluate(({ mesh }) => mesh.stats)),
    /** Resolves to the numbers in the field `name` of the serialized view. */
    async getViewField(name) {
      const text = new URLSearchParams(await element.evaluate(({ view }) => view)).get(name)
      return text ? text.split(",").map(Number) : []
    },
  }
  return viewer
}
