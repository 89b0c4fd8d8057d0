// Measures streaming and per-frame costs in Chromium.
import { startPageRunner } from "./browser.ts"
import { writePeerFiles } from "./peers.ts"
import { round } from "./timing.ts"

const BROADBAND = { megabitsPerSecond: 50, roundTripMs: 40 }
/** Latency dominates on this link, so the time to settle divided by `roundTripMs` counts round trips. */
const HIGH_LATENCY = { megabitsPerSecond: 1000, roundTripMs: 300 }

/** `directory` contains `built/` and `plain.glb`. */
export async function benchmarkStreaming(directory: string): Promise<void> {
  const peerFiles = await writePeerFiles(directory)
  await using runner = await startPageRunner(directory, "stream.js")
  const rows: Record<string, object> = {}
  for (const view of ["overview", "close"]) {
    const { settledMs } = await runner.call("measureStreaming", view, HIGH_LATENCY)
    const roundTrips = round(settledMs / HIGH_LATENCY.roundTripMs, 1)
    rows[`Theia, ${view}`] = { ...(await runner.call("measureStreaming", view, BROADBAND)), roundTrips }
  }
  for (const [peer, file] of Object.entries(peerFiles))
    rows[peer] = await runner.call("measureGlbLoad", file, BROADBAND)
  console.log("At 1920×1080, over 50 Mbit/s and 40 ms. Round trips are measured over 1,000 Mbit/s and 300 ms.")
  console.table(rows)
}

/** `directory` contains `built/`. */
export async function benchmarkFrames(directory: string): Promise<void> {
  await using runner = await startPageRunner(directory, "stream.js")
  console.log("Milliseconds on the main thread.")
  console.table({ ...(await runner.call("measureOrbit", "close")), ...(await runner.call("measureLargeCut")) })
}
