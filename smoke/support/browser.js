// One Chromium for each test file, and a fresh page for each test.
import { afterAll, expect, onTestFinished } from "vitest"
import { launchChromium } from "../../scripts/lib/chromium.ts"

let launching
/** A test file may add flags before it opens its first page. */
export const chromiumFlags = []
afterAll(async () => (await launching)?.close())

/** The software GPU logs these for the tests' own readbacks. */
const IGNORED_MESSAGES = [/GPU stall due to ReadPixels/, /READ-usage buffer/, /KHR_parallel_shader_compile/]

/**
 * Opens a page until the test ends. The test fails if the page throws, leaves a rejection unhandled, or logs an error or
 * a warning (as WebGL does for an invalid call), unless it matches a pattern passed to `allowMessages`.
 * `consoleMessages` lists all of them.
 * `initScript` runs before the page's own scripts. The other `options` are Playwright's, for `newPage`.
 */
export async function openPage(baseUrl, { initScript, ...options } = {}) {
  launching ??= launchChromium(chromiumFlags)
  const page = await (await launching).newPage({ viewport: { width: 480, height: 360 }, ...options })
  const [consoleMessages, allowed] = [[], [...IGNORED_MESSAGES]]
  page.on("pageerror", (error) => consoleMessages.push(error.message))
  page.on("console", (message) => ["error", "warning"].includes(message.type()) && consoleMessages.push(message.text()))
  onTestFinished(async () => {
    await page.close()
    expect(consoleMessages.filter((text) => !allowed.some((pattern) => pattern.test(text)))).toEqual([])
  })
  if (initScript) await page.addInitScript(initScript)
  await page.goto(baseUrl)
  return { page, consoleMessages, allowMessages: (...patterns) => allowed.push(...patterns) }
}
