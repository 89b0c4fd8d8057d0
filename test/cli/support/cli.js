// Runs the built command line as a user would.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished } from "vitest"
import { root } from "../../../scripts/lib/shell.ts"
import { writeSample } from "../../fixtures/sample.ts"
import { createTempDirectory } from "./files.js"

export const CLI_PATH = join(root, "dist/cli/main.js")
export const NATIVE_TOOL_PATH = join(root, "dist/native", `${process.platform}-${process.arch}`, "theia")

/** Environment variables that make the CLI's own part of `--memory` the same in every run and on every machine. */
export const FIXED_RSS_ENV = { NODE_OPTIONS: "--import=data:text/javascript,process.memoryUsage.rss=()=>5e7" }

/**
 * Starts a program in its own process group, as a shell does. `output` grows while it runs, and `exited` resolves to
 * `{ status, stdout, stderr }`.
 */
export function startProcess(program, args, options) {
  const child = spawn(program, args, { detached: true, stdio: ["ignore", "pipe", "pipe"], ...options })
  const output = { stdout: "", stderr: "" }
  for (const streamName of ["stdout", "stderr"]) {
    child[streamName].setEncoding("utf8").on("data", (text) => {
      output[streamName] += text
    })
  }
  let isRunning = true
  const exited = once(child, "close").then(([status]) => {
    isRunning = false
    return { status, ...output }
  })
  function signalGroup(signal) {
    if (isRunning) process.kill(-child.pid, signal)
  }
  return { child, output, exited, signalGroup }
}

export function startCli(args, env) {
  return startProcess(process.execPath, [CLI_PATH, ...args], { env: { ...process.env, ...env } })
}

/** Resolves to `{ status, stdout, stderr }`, whether or not the command succeeds. */
export function tryCli(args, env) {
  return startCli(args, env).exited
}

/** Resolves to standard output, and rejects if the command fails. */
export async function runCli(args, env) {
  const { status, stdout, stderr } = await tryCli(args, env)
  if (status !== 0) throw new Error(`theia ${args.join(" ")} exited with ${status}: ${stderr}`)
  return stdout
}

/** Expects the command to exit with status 1, print nothing to standard output, and report `expectedMessage`. */
export async function expectCliFailure(args, expectedMessage, env) {
  expect(await tryCli(args, env)).toEqual({ status: 1, stdout: "", stderr: expect.stringContaining(expectedMessage) })
}

/** Resolves to the output of `inspect --json`. */
export async function inspectBuild(directory, flags = []) {
  return JSON.parse(await runCli(["inspect", directory, "--json", ...flags]))
}

/** Resolves to the output of `inspect --json` for the new build. */
export async function buildAndInspect(input, outputDirectory, flags = []) {
  await runCli(["build", input, outputDirectory, ...flags])
  return inspectBuild(outputDirectory)
}

/** Resolves to the output of `build --json`. `inputs` is a path or an array of paths. */
export async function buildWithReport(inputs, outputDirectory, flags = [], env = {}) {
  return JSON.parse(await runCli(["build", ...[inputs].flat(), outputDirectory, "--json", ...flags], env))
}

/** Expects the build to fail, to name a file in `directory`, and to leave no files. Resolves to the error message. */
export async function expectBuildFailure({ directory, input, outputDirectory }, expectedMessage, flags = []) {
  const namesBefore = readdirSync(directory)
  const { status, stdout, stderr } = await tryCli(["build", input, outputDirectory, ...flags])
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" })
  expect(stderr).toContain(`theia: ${directory}`)
  expect(stderr).toContain(expectedMessage)
  expect(readdirSync(directory)).toEqual(namesBefore)
  return stderr
}

/** Builds the generated sample model. `registerCleanup` is as for `createTempDirectory`. */
export async function buildSample(options, registerCleanup) {
  const directory = createTempDirectory(registerCleanup)
  const input = join(directory, "sample.glb")
  const outputDirectory = join(directory, "built")
  const mesh = await writeSample(input, options)
  return { input, outputDirectory, mesh, stdout: await runCli(["build", input, outputDirectory]) }
}

/** Resolves to the URL that a started preview prints, and stops the preview when the test ends. */
export async function waitForPreviewUrl({ output, signalGroup }) {
  onTestFinished(() => signalGroup("SIGTERM"))
  await expect.poll(() => output.stdout).toMatch(/http:\S+ /)
  return output.stdout.match(/http:\S+/)[0]
}

/** Returns environment variables that replace the native tool with a shell script, in which `$tool` is the real one. */
export function createNativeToolEnv(script) {
  const path = join(createTempDirectory(), "tool")
  writeFileSync(path, `#!/bin/sh\n${script}\n`, { mode: 0o755 })
  return { THEIA_NATIVE: path, tool: NATIVE_TOOL_PATH }
}
