// `npm run lint [-- --layers | FILE.c...]`
import { spawn } from "node:child_process"
import { once } from "node:events"
import { availableParallelism } from "node:os"
import { text } from "node:stream/consumers"
import { findIncludeViolations } from "./lib/c-includes.ts"
import { findClangTool, listCFiles } from "./lib/c-tools.ts"
import { configurePreset } from "./lib/cmake.ts"
import { installDependencies } from "./lib/dependencies.ts"
import { root, runDependency, runScript, ScriptError } from "./lib/shell.ts"

/** Runs one process on each core. Headers are checked through the files that include them. */
async function runClangTidy(files: string[]): Promise<void> {
  const clangTidy = findClangTool("clang-tidy")
  configurePreset("sanitize")
  const queue = files.values()
  const failedFiles: string[] = []
  async function drainQueue(): Promise<void> {
    for (const file of queue) {
      const child = spawn(clangTidy, ["--quiet", "-p", "build/sanitize", file], { cwd: root })
      const [stdout, stderr, [status]] = await Promise.all([
        text(child.stdout),
        text(child.stderr),
        once(child, "close"),
      ])
      if (status === 0) continue
      console.error(stdout || stderr)
      failedFiles.push(file)
    }
  }
  await Promise.all(Array.from({ length: availableParallelism() }, drainQueue))
  if (failedFiles.length > 0) throw new ScriptError(`clang-tidy reported errors in ${failedFiles.join(", ")}`)
}

function checkLayers(): void {
  const violations = findIncludeViolations(root, listCFiles())
  for (const violation of violations) console.error(violation)
  runDependency("depcruise", ["js", "cli", "worker", "preview"])
  if (violations.length > 0) throw new ScriptError(`Found ${violations.length} invalid #include directives.`)
}

await runScript(async (args) => {
  installDependencies()
  if (args.includes("--layers")) return checkLayers()
  if (args.length > 0) return runClangTidy(args)
  runDependency("biome", ["lint", "--error-on-warnings"])
  checkLayers()
  await runClangTidy(listCFiles().filter((file) => file.endsWith(".c")))
})
