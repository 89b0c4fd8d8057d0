// Runs a command of the native tool (native/commands/main.c) in a child process.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process"
import { once } from "node:events"
import { existsSync } from "node:fs"
import { join } from "node:path"
import { createInterface } from "node:readline"
import { text } from "node:stream/consumers"
import { encodeRequest } from "./encode-request.ts"
import type { NativeCommands, Reply } from "./protocol.ts"
import { diagnoseExit, diagnoseSpawnError, type StartFailure } from "./start-failure.ts"

export interface NativeCommandOptions<Callbacks> {
  callbacks: Callbacks
  onProgress?: (percent: number) => void
  /** Kills the tool. The command's promise settles only after the tool has exited. */
  signal?: AbortSignal
  /** An open file that the tool inherits under the same descriptor number. */
  inheritedDescriptor?: number
}

type CallbackTable = Partial<Record<string, (parameters: object) => unknown>>

const STANDARD_STREAM_COUNT = 3
/** An error message quotes at most this much of an invalid reply. */
const MAX_QUOTED_LENGTH = 200

const PLATFORM = `${process.platform}-${process.arch}`
/** This module runs from the bundle in dist/cli/. */
const PACKAGE_DIRECTORY = join(import.meta.dirname, "../..")
const TOOL_DIRECTORY = `dist/native/${PLATFORM}`
const COMPILE_REMEDY = `The package includes its source. To compile it, install CMake, Ninja, Git and GCC or Clang, and run this in ${PACKAGE_DIRECTORY}
  cmake --preset native
  cmake --build --preset native
  cmake --install build/native --prefix ${TOOL_DIRECTORY}
Or set THEIA_NATIVE to the path of a tool that was built elsewhere`

function findToolPath(): string {
  const fileName = process.platform === "win32" ? "theia.exe" : "theia"
  const path = process.env.THEIA_NATIVE || join(PACKAGE_DIRECTORY, TOOL_DIRECTORY, fileName)
  if (existsSync(path)) return path
  throw new Error(`there is no native tool for ${PLATFORM} at ${path}. ${COMPILE_REMEDY}`)
}

function createStartError(path: string, { cause, remedy = COMPILE_REMEDY }: StartFailure): Error {
  return new Error(`the native tool ${path} cannot start: ${cause}. ${remedy}`)
}

async function spawnTool(path: string, inheritedDescriptor?: number): Promise<ChildProcessWithoutNullStreams> {
  const stdio: ("pipe" | "ignore" | number)[] = Array(STANDARD_STREAM_COUNT).fill("pipe")
  if (inheritedDescriptor !== undefined) {
    while (stdio.length < inheritedDescriptor) stdio.push("ignore")
    stdio.push(inheritedDescriptor)
  }
  try {
    // Depending on the error code, `spawn` throws or emits "error".
    const tool = spawn(path, { stdio })
    await once(tool, "spawn")
    return tool as ChildProcessWithoutNullStreams
  } catch (error) {
    throw createStartError(path, diagnoseSpawnError(path, error as NodeJS.ErrnoException))
  }
}

function describeExitSignal(signal: NodeJS.Signals): string {
  const remedy = "Close other programs, use fewer --threads, or use a machine with more memory"
  if (signal === "SIGABRT") return `the native tool ran out of memory. ${remedy}`
  if (signal === "SIGKILL") return `the native tool was killed, most likely for lack of memory. ${remedy}`
  if (signal === "SIGBUS") return "a file changed or became unreadable while it was being read. Try again"
  if (signal === "SIGILL") return `the native tool uses an instruction that this processor lacks. ${COMPILE_REMEDY}`
  return `the native tool was terminated by ${signal}`
}

function createProtocolError(problem: string): Error {
  return new Error(`the native tool ${problem}. Check that it was built from this version of three-theia`)
}

/** The tool writes null for a number that is not finite, and for nothing else. */
function parseReply(line: string): Reply | undefined {
  try {
    return JSON.parse(line, (_, value) => value ?? Number.NaN)
  } catch {
    return undefined
  }
}

/** Runs `command`, serves its callbacks, and resolves to its result. */
export async function runNativeCommand<Name extends keyof NativeCommands>(
  command: Name,
  request: NativeCommands[Name]["request"],
  options: NativeCommandOptions<NativeCommands[Name]["callbacks"]>,
): Promise<NativeCommands[Name]["result"]> {
  const { onProgress, signal } = options
  const callbacks = options.callbacks as CallbackTable
  signal?.throwIfAborted()
  const requestChunks = encodeRequest({ command, ...request })
  const toolPath = findToolPath()
  const tool = await spawnTool(toolPath, options.inheritedDescriptor)
  signal?.addEventListener("abort", () => tool.kill())
  // A write fails if the tool has exited, and its exit status and message then say why.
  tool.stdin.on("error", () => {})
  for (const chunk of requestChunks) tool.stdin.write(chunk)

  let result: object | undefined
  let pendingCallback: Promise<void> | undefined
  let invalidLine: string | undefined

  async function serveCallback({ name, ...parameters }: { name: string }): Promise<void> {
    const callback = Object.hasOwn(callbacks, name) && callbacks[name]
    if (!callback) throw createProtocolError(`invoked the unknown callback "${name}"`)
    const response = await callback(parameters)
    for (const chunk of encodeRequest(response ?? {})) tool.stdin.write(chunk)
  }

  // Closing its standard input makes the tool fail at its next callback, or at the one that it is waiting for.
  createInterface(tool.stdout).on("line", (line) => {
    const reply = parseReply(line)
    if (reply?.type === "progress") {
      onProgress?.(reply.percent)
    } else if (reply?.type === "result") {
      result = reply
    } else if (reply?.type !== "callback") {
      invalidLine ??= line
      tool.stdin.end()
    } else if (tool.stdin.writable) {
      pendingCallback = serveCallback(reply)
      pendingCallback.catch(() => tool.stdin.end())
    }
  })

  const [stderr, [status, exitSignal]] = await Promise.all([text(tool.stderr), once(tool, "close")])
  await pendingCallback
  signal?.throwIfAborted()
  const startFailure = !result && diagnoseExit(toolPath, status, stderr)
  if (startFailure) throw createStartError(toolPath, startFailure)
  if (exitSignal) throw new Error(`${describeExitSignal(exitSignal)}\n${stderr}`.trim())
  if (invalidLine !== undefined)
    throw createProtocolError(`sent the invalid reply ${JSON.stringify(invalidLine.slice(0, MAX_QUOTED_LENGTH))}`)
  if (status !== 0) throw new Error(stderr.trim() || `the native tool exited with status ${status}`)
  if (!result) throw createProtocolError("exited without a result")
  return result as NativeCommands[Name]["result"]
}
