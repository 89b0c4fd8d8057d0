import { randomUUID } from "node:crypto"
import { closeSync, openSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import type { FileRange } from "./file-range.ts"

/**
 * A temporary file for decoded geometry. It is unlinked as soon as it is open, so it disappears however the process
 * ends. On Windows, which has no /dev/fd, it keeps its name until it is disposed of.
 */
export class ScratchFile implements Disposable {
  #descriptor: number | undefined
  #windowsPath: string | undefined
  #byteLength = 0

  /** The descriptor, once the file exists. A child process that inherits it under this number can open the ranges. */
  get descriptor(): number | undefined {
    return this.#descriptor
  }

  append(bytes: NodeJS.ArrayBufferView): FileRange {
    try {
      this.#descriptor ??= this.#open()
      writeFileSync(this.#descriptor, bytes)
    } catch (error) {
      throw new Error(
        `cannot write decoded geometry to ${tmpdir()} (${(error as Error).message}). Set TMPDIR to a directory with free space`,
      )
    }
    const offset = this.#byteLength
    this.#byteLength += bytes.byteLength
    return { path: this.#windowsPath ?? `/dev/fd/${this.#descriptor}`, offset, length: bytes.byteLength }
  }

  [Symbol.dispose](): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor)
    if (this.#windowsPath) rmSync(this.#windowsPath)
  }

  #open(): number {
    const path = join(tmpdir(), `theia-${randomUUID()}`)
    const descriptor = openSync(path, "wx+", 0o600)
    if (process.platform === "win32") this.#windowsPath = path
    else rmSync(path)
    return descriptor
  }
}
