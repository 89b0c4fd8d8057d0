// `npm run fuzz [-- [NAME...] [--seconds N]]`: runs each test/fuzz/NAME_fuzz.c under libFuzzer and the sanitizers.
import { existsSync, globSync, mkdirSync } from "node:fs"
import { basename, join } from "node:path"
import { parseArgs } from "node:util"
import { findClangTool } from "./lib/c-tools.ts"
import { compileTargets } from "./lib/cmake.ts"
import { root, runProgram, runScript, selectNames } from "./lib/shell.ts"

function runFuzzer(name: string, seconds: string): void {
  compileTargets("fuzz", [`${name}_fuzz`])
  // libFuzzer adds new inputs to its first directory, where the next run finds them.
  const corpusDirectory = join(root, "build/fuzz/corpus", name)
  const seedDirectory = join(root, "test/fuzz/seeds", name)
  mkdirSync(corpusDirectory, { recursive: true })
  runProgram(join(root, "build/fuzz", `${name}_fuzz`), [
    ...[`-max_total_time=${seconds}`, "-timeout=10", "-malloc_limit_mb=512"],
    ...[`-artifact_prefix=build/fuzz/${name}-`, "-verbosity=0", "-print_funcs=0", "-print_final_stats=1"],
    ...[corpusDirectory, seedDirectory].filter((directory) => existsSync(directory)),
  ])
}

await runScript((args) => {
  const options = { seconds: { type: "string", default: "60" } } as const
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true })
  const names = globSync("test/fuzz/*_fuzz.c", { cwd: root }).map((path) => basename(path, "_fuzz.c"))
  process.env.CC = findClangTool("clang")
  for (const name of selectNames(names.sort(), positionals)) runFuzzer(name, values.seconds)
})
