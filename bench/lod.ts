// Times `theia lod`, error measurement included, and one gltfpack run for each level. `node bench/lod.ts [FILE.glb]`
import { join } from "node:path"
import { buildTargets } from "../scripts/lib/targets.ts"
import { writeSample } from "../test/fixtures/sample.ts"
import { createTempDirectory, round, timeGltfpack, timeTheia } from "./timing.ts"

/** The fields of a tile in `theia lod --json` that the table uses. */
interface LodChain {
  triangles: number
  levels: { triangles: number }[]
}

/** `inputPath` is a GLB file without Draco, which gltfpack cannot read. The default is a generated mesh. */
export async function benchmarkLod(inputPath?: string): Promise<void> {
  using temp = createTempDirectory()
  const path = inputPath ?? join(temp.path, "sample.glb")
  if (!inputPath) await writeSample(path, { triangles: 750_000 })
  const { seconds, output } = timeTheia(["lod", path, join(temp.path, "chain"), "--force", "--quiet", "--json"], 3)
  const [{ triangles, levels }]: LodChain[] = JSON.parse(output).tiles
  let peerSeconds = 0
  for (const level of levels) {
    const args = ["-i", path, "-o", join(temp.path, "peer.glb"), "-si", `${level.triangles / triangles}`]
    peerSeconds += timeGltfpack(args, 3).seconds
  }
  console.table([
    {
      triangles,
      "theia lod, s": round(seconds),
      "gltfpack -si four times, s": round(peerSeconds),
      ratio: round(seconds / peerSeconds),
      target: 0.5,
    },
  ])
}

if (import.meta.main) {
  await buildTargets(["native", "cli"])
  await benchmarkLod(process.argv[2])
}
