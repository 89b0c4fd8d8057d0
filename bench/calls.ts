// Times the JavaScript API on a generated terrain at two sizes. `node bench/calls.ts [PATTERN]`
import { join } from "node:path"
import { startPageRunner } from "./browser.ts"
import { createTerrainMesh, TERRAIN_TRIANGLE_COUNTS, writeTexturedObj } from "./terrain.ts"
import { createTempDirectory, round, timeTheia } from "./timing.ts"

const BUILD_FLAGS: Record<string, string[]> = { plain: ["--no-textures"], textured: [], "format 4": ["--format", "4"] }

type CallCosts = Record<string, Record<"cpuMs" | "wallMs" | "requests" | "megabytes" | "triangles", number>>

async function measureCalls(triangleCount: number, buildNames: string[]): Promise<CallCosts> {
  using temp = createTempDirectory()
  const sourcePath = await writeTexturedObj(temp.path, createTerrainMesh(triangleCount))
  for (const name of buildNames) timeTheia(["build", sourcePath, join(temp.path, name), ...BUILD_FLAGS[name]])
  await using runner = await startPageRunner(temp.path, "calls.js")
  const costs: CallCosts = {}
  for (const name of buildNames) {
    const buildCosts = await runner.call<CallCosts>("measureCalls", name)
    for (const [call, cost] of Object.entries(buildCosts)) costs[`${name}: ${call}`] = cost
  }
  return costs
}

export async function benchmarkCalls(pattern = ""): Promise<void> {
  const buildNames = Object.keys(BUILD_FLAGS).filter((name) => name.match(pattern))
  const small = await measureCalls(TERRAIN_TRIANGLE_COUNTS[0], buildNames)
  const large = await measureCalls(TERRAIN_TRIANGLE_COUNTS[1], buildNames)
  const rows = Object.keys(small).map((call) => [
    call,
    {
      "small, ms": round(small[call].cpuMs, 3),
      "large, ms": round(large[call].cpuMs, 3),
      "large, wall ms": round(large[call].wallMs),
      "large, requests": round(large[call].requests),
      "large, MB": round(large[call].megabytes),
      "large, triangles": large[call].triangles,
    },
  ])
  const counts = TERRAIN_TRIANGLE_COUNTS.map((count) => count.toLocaleString("en"))
  console.log(`CPU time of the main thread, on ${counts.join(" and ")} triangles`)
  console.table(Object.fromEntries(rows))
}

if (import.meta.main) await benchmarkCalls(process.argv[2])
