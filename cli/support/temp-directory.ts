// Temporary directories. A directory's name identifies its process, so that a later run can remove it if that process
// was killed.
import { mkdtempDisposableSync, readdirSync, readlinkSync, rmSync } from "node:fs"
import { hostname, tmpdir } from "node:os"
import { join } from "node:path"
import { tryOrUndefined } from "./errors.ts"

/** Disposing of it removes the directory and its contents. */
export interface TempDirectory extends Disposable {
  path: string
}

/**
 * Process ids are meaningful only on one machine and in one PID namespace, and a parent directory may be shared beyond
 * those. The host name alone is not enough, because a container may have the same one as its host.
 */
const PID_SCOPE = hostname() + (tryOrUndefined(() => readlinkSync("/proc/self/ns/pid")) ?? "")
const NAME_PREFIX = `theia-work-${PID_SCOPE.replace(/\W+/g, "_")}-`

export function isProcessRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0)
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM"
  }
}

export function createTempDirectory(parentDirectory: string): TempDirectory {
  return mkdtempDisposableSync(join(parentDirectory, `${NAME_PREFIX}${process.pid}-`))
}

/** Removes the temporary directories of processes that no longer run. It skips any that it cannot remove. */
export function removeStaleTempDirectories(parentDirectory: string): void {
  for (const name of tryOrUndefined(() => readdirSync(parentDirectory)) ?? []) {
    if (!name.startsWith(NAME_PREFIX)) continue
    const pid = Number(/^(\d+)-\w{6}$/.exec(name.slice(NAME_PREFIX.length))?.[1])
    if (pid && !isProcessRunning(pid)) tryOrUndefined(() => rmSync(join(parentDirectory, name), { recursive: true }))
  }
}

/** Creates a directory in the system's temporary directory, after removing the stale ones there. */
export function createSystemTempDirectory(): TempDirectory {
  removeStaleTempDirectories(tmpdir())
  return createTempDirectory(tmpdir())
}
