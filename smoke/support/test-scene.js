// The entry point of a browser test. `testScene.evaluate((testScene, argument) => ...)` runs in the page, with the
// `TestScene` of page/test-scene.js.
import { join } from "node:path"
import { root } from "../../scripts/lib/shell.ts"
import { openPage } from "./browser.js"
import { buildKnot } from "./models.js"
import { startTestServer } from "./test-server.js"

/** The packages of the oldest three.js that is supported, one in between, and the newest. For `describe.each`. */
export const threeVersions = ["three-r159", "three-r169", "three"]

export const oldestAndNewestThree = ["three-r159", "three"]

/**
 * Opens a page with a renderer, a lit scene and a camera. Resolves to `testScene`, `server` and the fields of `openPage`.
 * - `three`: one of `threeVersions`
 * - `models`: directories of models.js by name. By default, `{ model: await buildKnot() }`
 * - `renderer`: parameters for `WebGLRenderer`
 * - `callsUpdate`: false to rely on `autoUpdate` instead of calling `update`
 * - `pageHeaders`: the server's `commonHeaders`
 * - `initScript`: a function that runs in the page before any module loads
 */
export async function openTestScene({
  initScript,
  three = "three",
  models,
  renderer,
  pageHeaders = {},
  callsUpdate = true,
} = {}) {
  const server = await startTestServer({
    three: join(root, "node_modules", three),
    ...(models ?? { model: await buildKnot() }),
  })
  server.commonHeaders = pageHeaders
  const opened = await openPage(server.baseUrl, { initScript })
  // On a slow machine a response may be held for so long that the mesh reports a timeout and retries.
  server.onHold = () => opened.allowMessages(/received no data for/)
  // This is passed as text, because Vitest rewrites `import` in functions.
  const module = await opened.page.evaluateHandle('import("/theia/smoke/support/page/test-scene.js")')
  const testScene = await module.evaluateHandle(
    ({ TestScene }, [parameters, callsUpdate]) => Object.assign(new TestScene(parameters), { callsUpdate }),
    [renderer, callsUpdate],
  )
  return { testScene, server, ...opened }
}
