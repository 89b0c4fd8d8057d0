// Finds and runs other programs for the project's scripts.
import { type SpawnSyncOptions, type StdioOptions, spawnSync } from "node:child_process"
import { existsSync } from "node:fs"
import { delimiter, join } from "node:path"

/** The directory of the checkout. */
export const root = join(import.meta.dirname, "../..")

/** An error that its message explains fully, so `runScript` prints no stack trace. */
export class ScriptError extends Error {}

/** Returns the path of the first of `names` that is on the PATH. */
export function findProgram(...names: string[]): string | undefined {
  const directories = (process.env.PATH ?? "").split(delimiter)
  return names.flatMap((name) => directories.map((directory) => join(directory, name))).find((path) => existsSync(path))
}

/** The `stdio` of build steps. A build also runs inside `npm pack`, whose standard output must be the tarball's name. */
export const stdioToStandardError: StdioOptions = ["ignore", 2, 2]

/** Runs `program` in the checkout with this process's terminal, and throws if it fails. */
export function runProgram(program: string, args: string[], options?: SpawnSyncOptions): void {
  const { error, status, signal } = spawnSync(program, args, { cwd: root, stdio: "inherit", ...options })
  if (error) throw new ScriptError(`Cannot run ${program}: ${error.message}`)
  if (status !== 0) throw new ScriptError(`Command failed with ${signal ?? status}: ${program} ${args.join(" ")}`)
}

/** Runs the executable `name` of a development dependency. */
export function runDependency(name: string, args: string[]): void {
  runProgram(join(root, "node_modules", ".bin", name), args)
}

/** Calls `body` with the command-line arguments, and turns an error into a message and an exit code. */
export async function runScript(body: (args: string[]) => unknown): Promise<void> {
  try {
    await body(process.argv.slice(2))
  } catch (error) {
    console.error(error instanceof ScriptError ? error.message : error)
    process.exitCode = 1
  }
}

/** Returns the `available` names that are in `requested`, in the order of `available`, or all if `requested` is empty. */
export function selectNames<Name extends string>(available: Name[], requested: string[]): Name[] {
  const unknown = requested.find((name) => !available.includes(name as Name))
  if (unknown) throw new ScriptError(`"${unknown}" is not one of: ${available.join(", ")}`)
  return available.filter((name) => requested.length === 0 || requested.includes(name))
}
