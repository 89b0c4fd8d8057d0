// `npm run format [-- --check]`
import { findClangTool, listCFiles } from "./lib/c-tools.ts"
import { installDependencies } from "./lib/dependencies.ts"
import { runDependency, runProgram, runScript } from "./lib/shell.ts"

await runScript((args) => {
  const checksOnly = args.includes("--check")
  installDependencies()
  runDependency("biome", ["check", "--linter-enabled=false", ...(checksOnly ? [] : ["--write"])])
  runProgram(findClangTool("clang-format"), [...(checksOnly ? ["--dry-run", "--Werror"] : ["-i"]), ...listCFiles()])
})
