// Selects the C toolchain: the programs on the PATH if they are new enough, else conda environments in the user's cache.
import { spawnSync } from "node:child_process"
import { hash } from "node:crypto"
import { existsSync, mkdirSync, readFileSync, realpathSync, rmSync, statSync, writeFileSync } from "node:fs"
import { homedir } from "node:os"
import { delimiter, join } from "node:path"
import { findProgram, root, runProgram, ScriptError, stdioToStandardError } from "./shell.ts"

export interface Toolchain {
  /** Changes whenever the toolchain does, so that CMake can be configured again. */
  id: string
  /** The environment for CMake only, because a conda environment also contains its own Node.js. */
  env: NodeJS.ProcessEnv
}

const cacheDirectory = process.env.THEIA_CACHE || join(process.env.XDG_CACHE_HOME || join(homedir(), ".cache"), "theia")

const MISSING_TOOLCHAIN_MESSAGE = `Theia needs a C toolchain and found none that works. Install either:
  - micromamba, mamba or conda (https://mamba.readthedocs.io), and Theia installs the rest in ${cacheDirectory}; or
  - GCC 16, CMake 4.4, Ninja, Git and Emscripten 4.0.9, or later versions, all on the PATH.
Then run this command again.`

const GCC_PACKAGE = "gcc>=16"

/** Compiles only under GCC 16 or later, or a Clang that implements the C23 features that the source uses. */
const C23_PROBE = `
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ < 16
#error
#endif
#include <stdckdint.h>
constexpr bool is_c23 = true;
`

function getShortHash(text: string): string {
  return hash("sha256", text).slice(0, 12)
}

function compilesProbe(compiler: string, args: string[]): boolean {
  return spawnSync(compiler, ["-std=c23", ...args, "-x", "c", "-"], { input: C23_PROBE }).status === 0
}

/** Some Emscripten packages compile but cannot optimize. The test is slow, so its output is cached as the result. */
function canLinkOptimizedModule(emcc: string): boolean {
  const output = join(cacheDirectory, `probe-${getShortHash(`${realpathSync(emcc)} ${statSync(emcc).mtimeMs}`)}.wasm`)
  if (existsSync(output)) return true
  mkdirSync(cacheDirectory, { recursive: true })
  const succeeded = compilesProbe(emcc, ["-O3", "-msimd128", "--no-entry", "-sSTANDALONE_WASM", "-o", output])
  if (!succeeded) rmSync(output, { force: true })
  return succeeded
}

/** Returns the path of `emcc` if the PATH has usable versions of Emscripten, CMake and Ninja. */
function findBuildTools(): string | undefined {
  const emcc = findProgram("emcc")
  if (!emcc || !findProgram("ninja")) return undefined
  // CMake rejects the presets if it is older than their `cmakeMinimumRequired`.
  const acceptsPresets = spawnSync("cmake", ["--list-presets"], { cwd: root }).status === 0
  return acceptsPresets && canLinkOptimizedModule(emcc) ? emcc : undefined
}

function findNativeCompiler(): string | undefined {
  const candidates = ["cc", "gcc", "gcc-16", "clang"].flatMap((name) => findProgram(name) ?? [])
  return candidates.find((compiler) => compilesProbe(compiler, ["-fsyntax-only"]))
}

/** Returns the prefix of the cached conda environment `name`. If it is missing, `conda CREATE_ARGS` creates it. */
function provideCondaEnvironment(name: string, createArgs: string[]): string {
  const prefix = join(cacheDirectory, name)
  const completionMarker = join(prefix, "complete")
  if (existsSync(completionMarker)) return prefix

  const conda = findProgram("micromamba", "mamba", "conda")
  if (!conda) throw new ScriptError(MISSING_TOOLCHAIN_MESSAGE)
  console.error(`Creating a conda environment in ${prefix}`)
  rmSync(prefix, { recursive: true, force: true })
  runProgram(conda, [...createArgs, "--yes", "--quiet", "--prefix", prefix], { stdio: stdioToStandardError })
  writeFileSync(completionMarker, "")
  return prefix
}

function provideCondaBuildTools(): string {
  const file = join(root, "environment.yml")
  const name = `toolchain-${getShortHash(readFileSync(file, "utf8"))}`
  return provideCondaEnvironment(name, ["env", "create", "--file", file])
}

function provideCondaCompiler(): string {
  const createArgs = ["create", "--override-channels", "--channel", "conda-forge", GCC_PACKAGE]
  return join(provideCondaEnvironment(`gcc-${getShortHash(GCC_PACKAGE)}`, createArgs), "bin", "gcc")
}

function prependPath(directory: string, searchPath: string | undefined): string {
  return searchPath ? directory + delimiter + searchPath : directory
}

/** Installs whatever the PATH lacks. A compiler that the user names in `CC` is used without a check. */
export function provideToolchain(): Toolchain {
  const env = { ...process.env }
  const emcc = findBuildTools()
  const prefix = emcc ? process.env.CONDA_PREFIX : provideCondaBuildTools()
  if (prefix) env.CMAKE_PREFIX_PATH = prependPath(prefix, env.CMAKE_PREFIX_PATH)
  if (prefix && !emcc) {
    env.PATH = prependPath(join(prefix, "bin"), env.PATH)
    env.EM_BINARYEN_ROOT = join(root, "node_modules", "binaryen")
  }
  env.CC ||= findNativeCompiler() ?? provideCondaCompiler()
  return { id: `${emcc ?? prefix} ${env.CC}`, env }
}
