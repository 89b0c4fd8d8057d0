// Measures a build's size, and how fast one thread decodes it in wasm. `node bench/codec.ts BUILD_DIRECTORY...`
import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { instantiateCore } from "../js/bindings/core-instance.ts"
import { compileTargets } from "../scripts/lib/cmake.ts"
import { root } from "../scripts/lib/shell.ts"
import { timeTheia } from "./timing.ts"

const PASS_COUNT = 7

/** The fields of `theia inspect --json` that the table uses. */
interface Inspection {
  head: string
  bytes: number
  triangles: number
  levels: { triangles: number }[]
}

/** Returns the batches of decode jobs that workers would receive. jobs_bench prefixes each with its 32-bit length. */
function listBatches(buildDirectory: string, headFile: string): Uint8Array[] {
  const hash = headFile.slice("theia-".length, -".bin".length)
  const bytes = execFileSync(join(root, "build/native/jobs_bench"), [buildDirectory, hash], { maxBuffer: 2 ** 31 })
  const batches = []
  for (let offset = 0; offset < bytes.length; offset += 4 + bytes.readUInt32LE(offset))
    batches.push(bytes.subarray(offset + 4, offset + 4 + bytes.readUInt32LE(offset)))
  return batches
}

/** Sums each batch's fastest time, which other processes and JIT warm-up affect least. */
async function measureDecodeSeconds(batches: Uint8Array[]): Promise<number> {
  const core = await instantiateCore(new WebAssembly.Module(readFileSync(join(root, "build/wasm/theia.wasm"))))
  const fastestMs = batches.map(() => Number.POSITIVE_INFINITY)
  for (let pass = 0; pass < PASS_COUNT; pass++) {
    for (const [index, batch] of batches.entries()) {
      const startMs = performance.now()
      core.exports.decodeJobs(core.writeInput(batch), batch.length)
      fastestMs[index] = Math.min(fastestMs[index], performance.now() - startMs)
    }
  }
  return fastestMs.reduce((sum, ms) => sum + ms) / 1000
}

/**
 * Decoding covers all of a worker's job: checksum, codec, conversion for the GPU, and cluster bounds and normal cones.
 * The CLI must already be built.
 */
export async function benchmarkCodec(buildDirectory: string): Promise<object> {
  compileTargets("native", ["jobs_bench"])
  compileTargets("wasm", ["all"])
  const { output } = timeTheia(["inspect", buildDirectory, "--json", "--no-scan"])
  const { head, bytes, triangles, levels }: Inspection = JSON.parse(output)
  const storedTriangleCount = levels.reduce((sum, level) => sum + level.triangles, 0)
  return {
    triangles,
    bytesPerSourceTriangle: bytes / triangles,
    bytesPerStoredTriangle: bytes / storedTriangleCount,
    decodedTrianglesPerSecond: storedTriangleCount / (await measureDecodeSeconds(listBatches(buildDirectory, head))),
  }
}

if (import.meta.main) {
  const rows: Record<string, object> = {}
  for (const directory of process.argv.slice(2)) rows[directory] = await benchmarkCodec(directory)
  console.table(rows)
}
