// Generates the sample mesh, and runs the built CLI.
import { join } from "node:path"
import { root, runProgram } from "./shell.ts"

export function runTheia(args: string[]): void {
  runProgram(process.execPath, [join("dist", "cli", "main.js"), ...args])
}

/** Writes a mesh of a million triangles and resolves to its path. */
export async function generateSample(): Promise<string> {
  const path = join(root, "build", "sample.glb")
  // The import is dynamic because the fixture needs npm dependencies, which a fresh clone has not installed yet.
  const { writeSample } = await import("../../test/fixtures/sample.ts")
  await writeSample(path, { triangles: 1_000_000 })
  return path
}
