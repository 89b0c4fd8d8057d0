// `npm run bench [-- MESH] [--only NAME,...]`: runs the benchmarks on MESH, or on a generated mesh.
import { cpus } from "node:os"
import { join, resolve } from "node:path"
import { parseArgs } from "node:util"
import { runTheia } from "../scripts/lib/sample-build.ts"
import { runScript, selectNames } from "../scripts/lib/shell.ts"
import { buildTargets } from "../scripts/lib/targets.ts"
import { createTempDirectory } from "./timing.ts"

await runScript(async (args) => {
  const { values, positionals } = parseArgs({ args, allowPositionals: true, options: { only: { type: "string" } } })
  const meshPath = positionals[0] && resolve(process.env.INIT_CWD ?? "", positionals[0])
  using temp = createTempDirectory()
  const buildDirectory = join(temp.path, "built")
  const plainPath = join(temp.path, "plain.glb")

  // The imports are dynamic because they need npm dependencies, which a fresh clone has not installed yet.
  const benchmarks: Record<string, () => Promise<unknown>> = {
    codec: async () => console.table([await (await import("./codec.ts")).benchmarkCodec(buildDirectory)]),
    stream: async () => (await import("./stream.ts")).benchmarkStreaming(temp.path),
    frames: async () => (await import("./stream.ts")).benchmarkFrames(temp.path),
    instances: async () => (await import("./instances.ts")).benchmarkInstances(temp.path),
    readers: async () => (await import("./readers.ts")).benchmarkReaders(),
    lod: async () => (await import("./lod.ts")).benchmarkLod(plainPath),
    commands: async () => (await import("./commands.ts")).benchmarkCommands(),
    calls: async () => (await import("./calls.ts")).benchmarkCalls(),
    builder: async () => (await import("./builder.ts")).benchmarkBuilder(meshPath ? [plainPath] : undefined),
  }
  const names = selectNames(Object.keys(benchmarks), values.only?.split(",") ?? [])

  await buildTargets()
  const inputPath = meshPath || join(temp.path, "sample.glb")
  if (!meshPath) await (await import("../test/fixtures/sample.ts")).writeSample(inputPath, { triangles: 4_000_000 })
  runTheia(["build", inputPath, buildDirectory, "--quiet"])
  await (await import("./peers.ts")).writePlainGlb(buildDirectory, plainPath)

  console.log(`${positionals[0] ?? "A generated knot"}, on ${cpus().length} × ${cpus()[0]?.model}`)
  for (const name of names) {
    console.log(`\n${name}`)
    await benchmarks[name]()
  }
})
