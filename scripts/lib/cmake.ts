// Runs the presets of CMakePresets.json. Each builds in its own directory under build/.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { availableParallelism } from "node:os"
import { join } from "node:path"
import { root, runProgram, stdioToStandardError } from "./shell.ts"
import { provideToolchain } from "./toolchain.ts"

export type Preset = "native" | "sanitize" | "races" | "fuzz" | "wasm"

function runBuildStep(program: string, args: string[]): void {
  runProgram(program, args, { env: provideToolchain().env, stdio: stdioToStandardError })
}

function listCommonDefinitions(): string[] {
  return [`-DTHEIA_WARNINGS_AS_ERRORS=${process.env.THEIA_WARNINGS_AS_ERRORS ? "ON" : "OFF"}`]
}

/** Configures `preset` from scratch if its toolchain or definition has changed. Ninja detects every other change. */
export function configurePreset(preset: Preset): void {
  const args = ["--preset", preset, "--fresh", "--log-level=WARNING", ...listCommonDefinitions()]
  const presets = readFileSync(join(root, "CMakePresets.json"), "utf8")
  const stamp = [provideToolchain().id, root, args.join(" "), presets].join("\n")
  const stampPath = join(root, "build", preset, "configured-with.txt")
  if (existsSync(stampPath) && readFileSync(stampPath, "utf8") === stamp) return
  if (preset === "wasm") runBuildStep("emcmake", ["cmake", ...args])
  else runBuildStep("cmake", args)
  writeFileSync(stampPath, stamp)
}

export function compileTargets(preset: Preset, targets: string[]): void {
  configurePreset(preset)
  runBuildStep("cmake", ["--build", "--preset", preset, "--target", ...targets])
}

/** Installs the native tool where the CLI looks for it. */
function installTool(buildDirectory: string, platform: string): void {
  runBuildStep("cmake", ["--install", buildDirectory, "--prefix", join(root, "dist", "native", platform)])
}

export function buildNativeTool(): void {
  compileTargets("native", ["theia"])
  installTool(join("build", "native"), `${process.platform}-${process.arch}`)
}

/** Builds and installs the native tool for a `platform` of cmake/zig.cmake. `definitions` are CMake's `-D` options. */
export function crossBuildNativeTool(platform: string, definitions: string[]): void {
  const buildDirectory = join("build", platform)
  runBuildStep("cmake", [
    ...["--preset", "native", "-B", buildDirectory, "--log-level=WARNING"],
    ...["--toolchain", join(root, "cmake", "zig.cmake"), `-DTHEIA_PLATFORM=${platform}`],
    ...listCommonDefinitions(),
    ...definitions,
  ])
  runBuildStep("cmake", ["--build", buildDirectory, "--target", "theia"])
  rmSync(join(root, "dist", "native", platform), { recursive: true, force: true })
  installTool(buildDirectory, platform)
}

/** Builds C tests under the sanitizers and runs them. `names` are programs such as `codec_test`; empty means all. */
export function runCTests(names: string[]): void {
  compileTargets("sanitize", names.length > 0 ? names : ["tests"])
  const filter = names.length > 0 ? ["--tests-regex", `^(${names.join("|")})$`] : []
  const args = ["--preset", "sanitize", "--parallel", `${availableParallelism()}`, ...filter]
  runProgram("ctest", args, { env: provideToolchain().env })
}
