// Finds Blender, and runs a Python script in it.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync, statSync } from "node:fs"
import { homedir } from "node:os"
import { basename, delimiter, join } from "node:path"
import { createInterface } from "node:readline"
import { text } from "node:stream/consumers"

/** The executable's path inside a macOS application bundle. */
const MACOS_EXECUTABLE_PATH = "Contents/MacOS/Blender"

const STANDARD_INSTALL_PATHS = [
  "/usr/bin/blender",
  "/usr/local/bin/blender",
  "/opt/blender/blender",
  "/snap/bin/blender",
  "/var/lib/flatpak/exports/bin/org.blender.Blender",
  join("/Applications/Blender.app", MACOS_EXECUTABLE_PATH),
  join(homedir(), "Applications/Blender.app", MACOS_EXECUTABLE_PATH),
]

/** An error message quotes at most this much of the end of Blender's standard error. */
const MAX_QUOTED_LENGTH = 2000

/** Distinguishes the script's messages from Blender's own output. */
const MESSAGE_PREFIX = "theia: "

export interface ScriptOptions<Request> {
  /** The script receives these as JSON in its last argument. */
  scriptArguments: object
  /** The return value is sent to the script's standard input as a line of JSON. Throwing fails the run. */
  answerRequest(request: Request): unknown
  signal: AbortSignal
}

/** A name without a directory is looked up on the PATH. A path may be the executable or a macOS bundle. */
function listCandidatePaths(nameOrPath: string): string[] {
  if (basename(nameOrPath) !== nameOrPath) return [join(nameOrPath, MACOS_EXECUTABLE_PATH), nameOrPath]
  const directories = (process.env.PATH ?? "").split(delimiter).filter(Boolean)
  return directories.flatMap((directory) => [join(directory, nameOrPath), join(directory, `${nameOrPath}.exe`)])
}

export function findBlender(requestedPath = process.env.BLENDER): string {
  const candidates = requestedPath
    ? listCandidatePaths(requestedPath)
    : [...listCandidatePaths("blender"), ...STANDARD_INSTALL_PATHS]
  const path = candidates.find((candidate) => existsSync(candidate) && statSync(candidate).isFile())
  if (path) return path
  const problem = requestedPath
    ? `there is no Blender at ${requestedPath}`
    : "this command requires Blender, which was not found"
  throw new Error(`${problem}. Install it from blender.org, and pass its path with --blender or in BLENDER`)
}

/**
 * The script prints each message as a line with `MESSAGE_PREFIX` and a JSON object, whose one member is a `request`, the
 * `result`, or an `error` to throw. Neither the user's add-ons nor scripts embedded in a model are run.
 */
export async function runBlenderScript<Request, Result>(
  blenderPath: string,
  script: string,
  { scriptArguments, answerRequest, signal }: ScriptOptions<Request>,
): Promise<Result> {
  const flags = ["--background", "--factory-startup", "--disable-autoexec", "--python-expr", script]
  const blender = spawn(blenderPath, [...flags, "--", JSON.stringify(scriptArguments)])
  signal.addEventListener("abort", () => blender.kill())
  // A write fails only if Blender has exited, which is reported below.
  blender.stdin.on("error", () => {})
  let result: Result | undefined
  let failure: unknown
  createInterface({ input: blender.stdout }).on("line", (line) => {
    if (!line.startsWith(MESSAGE_PREFIX)) return
    try {
      const message = JSON.parse(line.slice(MESSAGE_PREFIX.length))
      if ("error" in message) throw new Error(message.error)
      if (message.request) blender.stdin.write(`${JSON.stringify(answerRequest(message.request))}\n`)
      else result = message.result
    } catch (error) {
      failure ??= error
      // The script may be waiting for an answer. It exits when its input ends, and Blender removes its temporary files.
      blender.stdin.end()
    }
  })
  const [stderr] = await Promise.all([text(blender.stderr), once(blender, "close")])
  signal.throwIfAborted()
  if (failure) throw failure
  if (result) return result
  const message = `${blenderPath} exited without a result. Check that it is Blender 3 or later`
  throw new Error(`${message}\n${stderr.slice(-MAX_QUOTED_LENGTH)}`.trim())
}
