// `node scripts/screenshot.ts`, after `npm run build`: renders the sample in the viewer into docs/screenshot.jpg.
import { join } from "node:path"
import type { Page } from "playwright-core"
import sharp from "sharp"
import { launchChromium } from "./lib/chromium.ts"
import { generateSample, runTheia } from "./lib/sample-build.ts"
import { root, runScript } from "./lib/shell.ts"
import { startStaticServer } from "./lib/static-server.ts"

const VIEWPORT = { width: 1280, height: 540 }
const VIEW = "eye=0.6,0.6,10.4&target=0,-0.3,0"

async function takeScreenshot(page: Page, shading: string): Promise<Buffer> {
  // The function runs in the page, so it is passed as text and not checked against the types of Node.js.
  await page.evaluate(`(async () => {
    const viewer = document.querySelector("theia-viewer")
    if (!viewer.mesh) await new Promise((resolve) => viewer.addEventListener("load", resolve))
    viewer.view = "${VIEW}&shading=${shading}"
    await new Promise(requestAnimationFrame)
    await viewer.mesh.settled()
    await new Promise(requestAnimationFrame)
  })()`)
  return page.screenshot({ timeout: 0 })
}

await runScript(async () => {
  const siteDirectory = join(root, "build", "screenshot")
  runTheia(["preview", await generateSample(), "--export", siteDirectory, "--force", "--error", "1"])
  using server = await startStaticServer({ site: siteDirectory })
  await using browser = await launchChromium()
  const page = await browser.newPage({ viewport: VIEWPORT })
  await page.goto(`${server.url}site/index.html`)
  await page.addStyleTag({ content: "theia-viewer::part(toolbar), theia-viewer::part(progress) { display: none }" })

  const shaded = await takeScreenshot(page, "materials")
  const clusters = await takeScreenshot(page, "clusters")
  const rightHalf = { left: VIEWPORT.width / 2, top: 0, width: VIEWPORT.width / 2, height: VIEWPORT.height }
  const overlay = await sharp(clusters).extract(rightHalf).toBuffer()
  await sharp(shaded)
    .composite([{ input: overlay, left: rightHalf.left, top: 0 }])
    .jpeg({ quality: 80, mozjpeg: true })
    .toFile(join(root, "docs", "screenshot.jpg"))
})
