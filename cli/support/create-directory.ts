import { mkdirSync, statSync } from "node:fs"
import { dirname, resolve } from "node:path"
import { describeSystemError } from "./errors.ts"

/**
 * Creates a directory and its missing ancestors, and returns the outermost one that it created. Node's `recursive`
 * option is avoided because it never returns on a file system that fails every attempt with ENOENT, such as /proc.
 */
export function createDirectory(path: string): string | undefined {
  const directory = resolve(path)
  const isRoot = dirname(directory) === directory
  if (statSync(directory, { throwIfNoEntry: false }) || isRoot) return undefined
  const outermostCreated = createDirectory(dirname(directory))
  try {
    mkdirSync(directory)
  } catch (error) {
    const systemError = error as NodeJS.ErrnoException
    // Another process may be creating the same directories.
    if (systemError.code === "EEXIST") return outermostCreated
    throw new Error(`cannot create the directory ${directory}: ${describeSystemError(systemError)}`)
  }
  return outermostCreated ?? directory
}
