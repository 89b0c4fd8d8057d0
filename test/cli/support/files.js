import { createHash } from "node:crypto"
import { existsSync, mkdtempDisposableSync, readdirSync, readFileSync, statSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { onTestFinished } from "vitest"

const meshDirectory = process.env.THEIA_CORPUS && join(process.env.THEIA_CORPUS, "meshes")

/** The directory of real meshes, or undefined if there is none. */
export const CORPUS_DIRECTORY = meshDirectory && existsSync(meshDirectory) ? meshDirectory : undefined

/**
 * Creates a directory whose name has a space and a non-ASCII character. It is removed when the test ends. Outside a
 * test, pass a `registerCleanup` such as `afterAll`, which receives the function that removes it.
 */
export function createTempDirectory(registerCleanup = onTestFinished) {
  const { path, remove } = mkdtempDisposableSync(join(tmpdir(), "theia test ü-"))
  registerCleanup(() => remove())
  return path
}

/** Maps each path under `directory` to the hash of the file, or to "directory". */
export function hashDirectory(directory) {
  const hashEntry = (path) =>
    statSync(path).isDirectory() ? "directory" : createHash("sha1").update(readFileSync(path)).digest("hex")
  const names = readdirSync(directory, { recursive: true })
  return Object.fromEntries(names.map((name) => [name, hashEntry(join(directory, name))]))
}

/** Parses a build's manifest without validating it. */
export function readManifestJson(buildDirectory) {
  return JSON.parse(readFileSync(join(buildDirectory, "manifest.json"), "utf8"))
}
