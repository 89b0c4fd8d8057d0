// `npm run cross [-- PLATFORM... -DNAME=VALUE...]`: builds the native tools of a release into dist/native/, with Zig.
import { crossBuildNativeTool } from "./lib/cmake.ts"
import { findProgram, runScript, ScriptError, selectNames } from "./lib/shell.ts"

const PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64"]

await runScript((args) => {
  const definitions = args.filter((arg) => arg.startsWith("-D"))
  const requested = args.filter((arg) => !definitions.includes(arg))
  const platforms = selectNames(PLATFORMS, requested)
  if (!findProgram("zig")) throw new ScriptError("Cross builds require Zig 0.15 on the PATH. conda-forge provides it.")
  for (const platform of platforms) crossBuildNativeTool(platform, definitions)
})
