// Measures the throughput of the PLY, OBJ and STL readers at two sizes, from the page cache. `node bench/readers.ts`
import { execFileSync } from "node:child_process"
import { writeFileSync } from "node:fs"
import { availableParallelism } from "node:os"
import { join } from "node:path"
import { compileTargets } from "../scripts/lib/cmake.ts"
import { root } from "../scripts/lib/shell.ts"
import {
  encodeAsciiPly,
  encodeAsciiStl,
  encodeBinaryPly,
  encodeBinaryStl,
  encodeObj,
  type Mesh,
} from "../test/fixtures/mesh-files.ts"
import { createSampleMesh } from "../test/fixtures/sample.ts"
import { createTempDirectory } from "./timing.ts"

const RUN_COUNT = 5

const CASES: [name: string, format: string, encode: (mesh: Mesh) => Buffer, targetMegabytesPerSecond?: number][] = [
  ["binary PLY", "ply", encodeBinaryPly, 400],
  ["binary STL", "stl", encodeBinaryStl, 400],
  ["ASCII PLY", "ply", encodeAsciiPly, 150],
  ["OBJ", "obj", ({ positions, indices }) => encodeObj({ positions, indices }), 150],
  ["OBJ with UVs and normals", "obj", encodeObj, 150],
  ["ASCII STL", "stl", encodeAsciiStl],
]

/** Returns the fastest of `RUN_COUNT` runs. */
function timeReader(path: string, format: string, threadCount: number): { seconds: number; peakBytes: number } {
  const runs = Array.from({ length: RUN_COUNT }, () => {
    const output = execFileSync(join(root, "build/native/readers_bench"), [path, format, `${threadCount}`])
    const [seconds, peakBytes] = `${output}`.split(" ").map(Number)
    return { seconds, peakBytes }
  })
  return runs.sort((a, b) => a.seconds - b.seconds)[0]
}

export function benchmarkReaders(): void {
  compileTargets("native", ["readers_bench"])
  using temp = createTempDirectory()
  const path = join(temp.path, "mesh")
  const meshes = [200_000, 2_000_000].map((triangles) => createSampleMesh({ triangles, uvs: true }))
  const rows = CASES.flatMap(([reader, format, encode, target]) =>
    meshes.map((mesh) => {
      const bytes = encode(mesh)
      writeFileSync(path, bytes)
      const serial = timeReader(path, format, 1)
      const parallel = timeReader(path, format, availableParallelism())
      const megabytes = bytes.length / 1e6
      return {
        reader,
        MB: Math.round(megabytes),
        "MB/s, one thread": Math.round(megabytes / serial.seconds),
        "MB/s": Math.round(megabytes / parallel.seconds),
        ...(target && { target }),
        "peak MB": Math.round(parallel.peakBytes / 1e6),
      }
    }),
  )
  console.table(rows)
}

if (import.meta.main) benchmarkReaders()
