// Runs the modules of bench/page in Chromium, through its real network stack, throttled by its developer tools.
import type { CDPSession } from "playwright-core"
import { generate } from "selfsigned"
import { launchChromium, provideChromium, SOFTWARE_WEBGPU_FLAGS } from "../scripts/lib/chromium.ts"
import { startStaticServer } from "../scripts/lib/static-server.ts"

export interface NetworkConditions {
  megabitsPerSecond: number
  roundTripMs: number
}

export interface PageRunner extends AsyncDisposable {
  /** Calls the module's export `name` in a new page, so that no run benefits from an earlier one. */
  call<Result = Record<string, number>>(name: string, argument?: unknown, network?: NetworkConditions): Promise<Result>
}

/** Cross-origin isolation gives `performance.now` a resolution of 5 microseconds. */
const ISOLATION_HEADERS = new Map([
  ["cross-origin-opener-policy", "same-origin"],
  ["cross-origin-embedder-policy", "require-corp"],
])

/** Returns the CPU time of the page's main thread, which other processes on the machine do not affect. */
async function getThreadMs(session: CDPSession): Promise<number> {
  const { metrics } = await session.send("Performance.getMetrics")
  return 1000 * (metrics.find(({ name }) => name === "ThreadTime")?.value ?? Number.NaN)
}

async function throttleNetwork(
  session: CDPSession,
  { megabitsPerSecond, roundTripMs }: NetworkConditions,
): Promise<void> {
  await session.send("Network.enable")
  await session.send("Network.emulateNetworkConditions", {
    offline: false,
    latency: roundTripMs,
    downloadThroughput: (megabitsPerSecond * 1e6) / 8,
    uploadThroughput: -1,
  })
}

/** Serves `directory` as `/bench/` over HTTP/2, and starts a browser for bench/page/`moduleName`. */
export async function startPageRunner(directory: string, moduleName: string): Promise<PageRunner> {
  await provideChromium()
  const { private: key, cert } = await generate([{ name: "commonName", value: "localhost" }])
  await using resources = new AsyncDisposableStack()
  const server = resources.use(
    await startStaticServer(
      { bench: directory },
      {
        certificate: { key, cert },
        onRequest: (_, response) => ISOLATION_HEADERS.forEach((value, name) => void response.setHeader(name, value)),
      },
    ),
  )
  const browser = resources.use(await launchChromium(["--ignore-certificate-errors", ...SOFTWARE_WEBGPU_FLAGS]))
  const ownedResources = resources.move()

  return {
    async call<Result>(name: string, argument?: unknown, network?: NetworkConditions): Promise<Result> {
      await using page = await browser.newPage()
      page.on("pageerror", console.error)
      await page.goto(server.url)
      await page.evaluate(
        `import("/theia/bench/page/${moduleName}").then((module) => { globalThis.benchmark = module })`,
      )
      const session = await page.context().newCDPSession(page)
      await session.send("Performance.enable", { timeDomain: "threadTicks" })
      await page.exposeFunction("getThreadMs", () => getThreadMs(session))
      if (network) await throttleNetwork(session, network)
      return await page.evaluate<Result>(`benchmark.${name}(${JSON.stringify(argument)})`)
    },
    [Symbol.asyncDispose]: () => ownedResources.disposeAsync(),
  }
}
