// Times `theia build` by stage, and gltfpack on the same file.
//   node bench/builder.ts [FILE.glb | MILLIONS]... [--FLAG]...   a number is millions of triangles to generate
//   node bench/builder.ts --spill                                10M and 100M triangles, in memory and with --memory 2G
import { writeFileSync } from "node:fs"
import { basename, join } from "node:path"
import { buildTargets } from "../scripts/lib/targets.ts"
import { encodeBinaryPly } from "../test/fixtures/mesh-files.ts"
import { createSampleMesh, writeSample } from "../test/fixtures/sample.ts"
import { createTempDirectory, round, timeGltfpack, timeTheia } from "./timing.ts"

/** Above this, a run is too long to repeat, and the mesh does not fit in the memory of gltfpack's wasm module. */
const MAX_COMPARED_TRIANGLES = 15e6

/** The fields of `theia build --json` that the tables use, with `seconds` for the entire process. */
interface BuildResult {
  head: string
  triangles: number
  bytes: number
  seconds: number
  stageSeconds: Record<string, number>
  peakBytes: number
  spilledBytes: number
}

function timeBuild(path: string, directory: string, flags: string[], runCount: number): BuildResult {
  const args = ["build", path, join(directory, "built"), "--force", "--quiet", "--json", ...flags]
  const { seconds, output } = timeTheia(args, runCount)
  return { ...JSON.parse(output), seconds }
}

function compareWithGltfpack(path: string, directory: string, flags: string[]): object {
  const firstRun = timeBuild(path, directory, flags, 1)
  const isLarge = firstRun.triangles > MAX_COMPARED_TRIANGLES
  const { triangles, bytes, seconds, stageSeconds, peakBytes } = isLarge
    ? firstRun
    : timeBuild(path, directory, flags, 3)
  const singleThreaded = timeBuild(path, directory, [...flags, "--threads", "1"], isLarge ? 1 : 3)
  const peerArgs = ["-i", path, "-o", join(directory, "peer.glb"), "-si", "0.5", "-kv"]
  const peerSeconds = isLarge ? undefined : timeGltfpack(peerArgs, 3).seconds
  return {
    mesh: basename(path),
    triangles,
    "B/triangle": round(bytes / triangles),
    ...Object.fromEntries(Object.entries(stageSeconds).map(([stage, seconds]) => [stage, round(seconds)])),
    "total, s": round(seconds),
    "one thread, s": round(singleThreaded.seconds),
    "peak MB": round(peakBytes / 1e6, 0),
    ...(peerSeconds && { "gltfpack, s": round(peerSeconds), ratio: round(seconds / peerSeconds) }),
  }
}

/** Each of `inputs` is a GLB file without Draco, which gltfpack cannot read, or millions of triangles to generate. */
export async function benchmarkBuilder(
  inputs: (string | number)[] = [0.001, 0.4, 4, 40],
  flags: string[] = [],
): Promise<void> {
  using temp = createTempDirectory()
  const rows = []
  for (const input of inputs) {
    const path = typeof input === "number" ? join(temp.path, "sample.glb") : input
    if (typeof input === "number") await writeSample(path, { triangles: input * 1e6, uvs: true })
    rows.push(compareWithGltfpack(path, temp.path, flags))
  }
  console.table(rows)
}

/** Equal head hashes mean identical builds. This needs 6 GB of memory and 12 GB of disk space. */
function benchmarkSpilling(): void {
  using temp = createTempDirectory()
  const path = join(temp.path, "sample.ply")
  const rows = []
  for (const triangleCount of [10e6, 100e6]) {
    writeFileSync(path, encodeBinaryPly(createSampleMesh({ triangles: triangleCount, normals: false })))
    for (const memory of ["1T", "2G"]) {
      const { triangles, seconds, peakBytes, spilledBytes, head } = timeBuild(path, temp.path, ["--memory", memory], 1)
      rows.push({
        triangles,
        "--memory": memory,
        seconds: round(seconds),
        "µs/triangle": round((seconds / triangles) * 1e6),
        "peak MB": round(peakBytes / 1e6, 0),
        "spilled MB": round(spilledBytes / 1e6, 0),
        head,
      })
    }
  }
  console.table(rows)
}

if (import.meta.main) {
  const args = process.argv.slice(2)
  const flags = args.filter((arg) => arg.startsWith("--"))
  const inputs = args.filter((arg) => !flags.includes(arg)).map((arg) => Number(arg) || arg)
  await buildTargets(["native", "cli"])
  if (args[0] === "--spill") benchmarkSpilling()
  else await benchmarkBuilder(inputs.length > 0 ? inputs : undefined, flags)
}
