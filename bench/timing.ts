// Times entire processes, and holds what all the benchmarks share.
import { execFileSync } from "node:child_process"
import { type DisposableTempDir, mkdtempDisposableSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { root } from "../scripts/lib/shell.ts"

export interface Timing {
  seconds: number
  cpuSeconds: number
  output: string
}

/** Node.js cannot report a child's CPU time. The last line of the shell's `times` has it, as user and system time. */
const TIMED_SHELL_ARGS = ["-c", '"$@" && times', "sh"]

function timeOnce(script: string, args: string[]): Timing {
  const command = [...TIMED_SHELL_ARGS, process.execPath, join(root, script), ...args]
  const startMs = performance.now()
  const lines = execFileSync("sh", command, { encoding: "utf8", stdio: "pipe" }).trimEnd().split("\n")
  const seconds = (performance.now() - startMs) / 1000
  const cpuTimes = [...(lines.at(-1) ?? "").matchAll(/(\d+)m([\d.]+)s/g)]
  const cpuSeconds = cpuTimes.reduce((sum, [, minutes, seconds]) => sum + 60 * Number(minutes) + Number(seconds), 0)
  return { seconds, cpuSeconds, output: lines.slice(0, -2).join("\n") }
}

function timeFastestRun(script: string, args: string[], runCount: number): Timing {
  const timings = Array.from({ length: runCount }, () => timeOnce(script, args))
  return timings.sort((a, b) => a.seconds - b.seconds)[0]
}

export function timeTheia(args: string[], runCount = 1): Timing {
  return timeFastestRun("dist/cli/main.js", args, runCount)
}

export function timeGltfpack(args: string[], runCount = 1): Timing {
  return timeFastestRun("node_modules/gltfpack/cli.js", args, runCount)
}

export function round(value: number, digitCount = 2): number {
  return Number(value.toFixed(digitCount))
}

export function createTempDirectory(): DisposableTempDir {
  return mkdtempDisposableSync(join(tmpdir(), "theia-bench-"))
}
