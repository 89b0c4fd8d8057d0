// Restricts the files that a model may refer to. Their content is published in the output, so by default they must be
// inside the directory tree of the input file.
import { realpathSync } from "node:fs"
import { dirname, isAbsolute, relative, sep } from "node:path"
import { type ByteString, quoteBytes, toBuffer, toByteString } from "./byte-string.ts"

/** Only the native `realpath` resolves ".." after a symbolic link as `open` does. */
export function resolveRealPath(path: ByteString): ByteString {
  return realpathSync.native(toBuffer(path), "latin1")
}

/** Compares the two absolute paths lexically. */
export function isInsideDirectory(path: ByteString, directory: ByteString): boolean {
  const relativePath = relative(directory, path)
  return relativePath.split(sep, 1)[0] !== ".." && !isAbsolute(relativePath)
}

/** The directory trees that one input file may refer to. */
export class AllowedPaths {
  /** The real path of the directory that contains the input file. */
  readonly inputDirectory: ByteString
  readonly #directories: ByteString[]

  /** `allowedDirectories` are the values of `--allow-path`. */
  constructor(inputPath: string, allowedDirectories: string[] = []) {
    this.#directories = [dirname(inputPath), ...allowedDirectories].map(toByteString).map(resolveRealPath)
    this.inputDirectory = this.#directories[0]
  }

  /** Returns whether the existing file `path` is in one of the trees, once symbolic links are resolved. */
  includes(path: ByteString): boolean {
    const realPath = resolveRealPath(path)
    return this.#directories.some((directory) => isInsideDirectory(realPath, directory))
  }

  /** Returns the error for `reference`, which resolves to the existing file `path` outside the trees. */
  createError(reference: ByteString, path: ByteString): Error {
    const realPath = resolveRealPath(path)
    return new Error(
      `${quoteBytes(reference)} resolves to ${quoteBytes(realPath)}, which is outside the input's directory ${quoteBytes(this.inputDirectory)}. If its content may be published, pass ${formatAllowPathFlag(path)}`,
    )
  }
}

/** Returns the command-line flag that permits the existing file `path`. */
export function formatAllowPathFlag(path: ByteString): string {
  return `--allow-path ${quoteBytes(dirname(resolveRealPath(path)))}`
}

/** Throws unless the model `inputPath` may refer to the existing file `path`. */
export function checkPathAllowed(path: string, inputPath: string, allowedDirectories?: string[]): void {
  const allowedPaths = new AllowedPaths(inputPath, allowedDirectories)
  const pathBytes = toByteString(path)
  if (!allowedPaths.includes(pathBytes)) throw allowedPaths.createError(pathBytes, pathBytes)
}
