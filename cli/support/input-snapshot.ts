// Detects an input file that changes while a command runs. Files are memory-mapped and read more than once, so the
// output would mix two versions of such a file.
import { statSync } from "node:fs"
import { tryOrUndefined } from "./errors.ts"

/** A Buffer holds a path that need not be valid UTF-8. */
type FilePath = string | Buffer

/**
 * Returns a value that differs once the file is written, truncated or replaced, or undefined if it is missing. It
 * includes the status change time, because a program such as `cp -p` restores the modification time.
 */
function readFileVersion(path: FilePath): string | undefined {
  const status = tryOrUndefined(() => statSync(path, { bigint: true }))
  return status && [status.dev, status.ino, status.size, status.mtimeNs, status.ctimeNs].join()
}

export class InputSnapshot {
  readonly #files: { path: FilePath; version: string | undefined }[] = []

  constructor(paths: FilePath[] = []) {
    for (const path of paths) this.addFile(path)
  }

  /** Records the current version of a file. Call it before the file is first read. */
  addFile(path: FilePath): void {
    this.#files.push({ path, version: readFileVersion(path) })
  }

  /** Throws if any file has changed since it was added. */
  checkUnchanged(): void {
    const changedFile = this.#files.find(({ path, version }) => readFileVersion(path) !== version)
    if (changedFile)
      throw new Error(`${changedFile.path} changed while it was being read. Try again once it is completely written`)
  }

  /**
   * Resolves to the result of `action`, and rejects if any file has changed by then. That error replaces one from
   * `action`, which would be only a symptom, such as an index that is out of range.
   */
  async runChecked<T>(action: () => Promise<T>): Promise<T> {
    try {
      return await action()
    } finally {
      this.checkUnchanged()
    }
  }
}
