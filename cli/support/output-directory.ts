// Replaces a command's output atomically: at every moment the directory holds one complete output or none.
//
// New files are written to a staging directory inside the output directory. Content-addressed files can then be moved
// in beside the old ones. Renaming the index file switches to the new output, and only then are the old files deleted.
import * as fs from "node:fs"
import { dirname, join, resolve } from "node:path"
import { listFileNames } from "./build-directory.ts"
import { createDirectory } from "./create-directory.ts"
import { tryOrUndefined } from "./errors.ts"
import { isProcessRunning } from "./temp-directory.ts"

/** Identifies the files that a command writes, which are the only ones that it may replace. */
export interface OutputKind {
  /** The name of the JSON file that refers to the other files. */
  indexName: string
  /** Matches content-addressed files, which belong to the command whether or not an index lists them. */
  contentAddressedPattern?: RegExp
  /** Returns whether the command wrote the index at `path`. Throwing counts as false. */
  isOwnIndex(path: string): boolean
  /** Lists the files that only the index in `directory` identifies as the command's. */
  listIndexedFiles(directory: string): string[]
}

export interface OutputDirectoryOptions {
  /** The command's inputs, none of which may be replaced. */
  inputPaths?: string[]
  /** Allows a directory that is not empty. */
  force?: boolean
}

/** Captures the process id. The random suffix is needed because in a container every run may have the same id. */
const STAGING_NAME_PATTERN = /^\.theia-staging-([1-9]\d*)-\w{6}$/

/** Returns the content of an index file. */
export function formatIndex(index: object): string {
  return `${JSON.stringify(index)}\n`
}

function removeIfEmpty(directory: string): void {
  if (fs.readdirSync(directory).length === 0) fs.rmdirSync(directory)
}

function removeRecursively(directory: string): void {
  fs.rmSync(directory, { recursive: true, force: true })
}

function flushToDisk(path: string): void {
  // Windows flushes a file only if it is open for writing.
  const descriptor = fs.openSync(path, "r+")
  try {
    fs.fsyncSync(descriptor)
  } finally {
    fs.closeSync(descriptor)
  }
}

export class OutputDirectory implements Disposable {
  /** The directory to write new files to. */
  readonly stagingPath: string
  readonly #path: string
  readonly #kind: OutputKind
  readonly #outermostCreatedPath: string | undefined

  /** Creates the directory if necessary. Throws if the output cannot be written there without losing other files. */
  constructor(path: string, kind: OutputKind, { inputPaths = [], force = false }: OutputDirectoryOptions) {
    if (fs.statSync(path, { throwIfNoEntry: false })?.isDirectory() === false)
      throw new Error(`${path} is not a directory. The last argument must be the output directory`)
    this.#path = path
    this.#kind = kind
    this.#outermostCreatedPath = createDirectory(path)
    // The staging directory is created before the check, so of two processes that start together at least one sees
    // the other.
    this.stagingPath = fs.mkdtempSync(join(path, `.theia-staging-${process.pid}-`))
    try {
      this.#removeStaleStagingDirectories()
      this.#checkContents(inputPaths, force)
    } catch (error) {
      this[Symbol.dispose]()
      throw error
    }
  }

  /** Lists the files of the output that the directory holds now, without its index. */
  listOwnFiles(): Set<string> {
    const { indexName, contentAddressedPattern } = this.#kind
    const hasIndex = fs.existsSync(join(this.#path, indexName))
    const indexedFiles = new Set(hasIndex ? this.#kind.listIndexedFiles(this.#path) : [])
    const isOwnFile = (name: string) => contentAddressedPattern?.test(name) || indexedFiles.has(name)
    return new Set(listFileNames(this.#path).filter(isOwnFile))
  }

  /** Throws if any of `names` exists and is not part of the current output. */
  checkNamesAvailable(names: string[]): void {
    const ownFiles = this.listOwnFiles()
    for (const name of names) {
      const path = join(this.#path, name)
      if (!ownFiles.has(name) && fs.lstatSync(path, { throwIfNoEntry: false }))
        throw new Error(`${path} is not part of a build, so it will not be replaced. Move it away first`)
    }
  }

  /**
   * Replaces the current output with `index` and the staged files `fileNames`, which default to all content-addressed
   * ones. It is synchronous, so that no signal handler can run partway through.
   */
  commit(index: object, fileNames = this.#listStagedContentAddressedFiles()): void {
    const { indexName } = this.#kind
    const oldFiles = this.listOwnFiles()
    const newFiles = new Set(fileNames)
    fs.writeFileSync(join(this.stagingPath, indexName), formatIndex(index))
    const stagedNames = [...newFiles, indexName]
    // After a power failure, the old output must not be deleted while the new one was still only in the page cache.
    if (oldFiles.size > 0) for (const name of stagedNames) flushToDisk(join(this.stagingPath, name))

    const addedNames: string[] = []
    try {
      for (const name of stagedNames) {
        fs.renameSync(join(this.stagingPath, name), join(this.#path, name))
        if (!oldFiles.has(name)) addedNames.push(name)
      }
    } catch (error) {
      for (const name of addedNames) fs.rmSync(join(this.#path, name))
      throw error
    }
    for (const name of oldFiles.difference(newFiles)) fs.rmSync(join(this.#path, name))
  }

  /** Removes the uncommitted files, and any directories that were created for the output and are still empty. */
  [Symbol.dispose](): void {
    removeRecursively(this.stagingPath)
    const outermostPath = this.#outermostCreatedPath
    if (!outermostPath) return
    for (let path = resolve(this.#path); path.startsWith(outermostPath); path = dirname(path)) removeIfEmpty(path)
  }

  #listStagedContentAddressedFiles(): string[] {
    return listFileNames(this.stagingPath).filter((name) => this.#kind.contentAddressedPattern?.test(name))
  }

  /** Removes the staging directories of killed processes. Throws if one belongs to a process that is running. */
  #removeStaleStagingDirectories(): void {
    for (const entry of fs.readdirSync(this.#path, { withFileTypes: true })) {
      const pid = Number(STAGING_NAME_PATTERN.exec(entry.name)?.[1])
      const path = join(this.#path, entry.name)
      if (!pid || path === this.stagingPath || !entry.isDirectory()) continue
      if (pid !== process.pid && isProcessRunning(pid))
        throw new Error(`another build is writing to ${this.#path}. Wait for it, or if none is running, delete ${path}`)
      removeRecursively(path)
    }
  }

  #checkContents(inputPaths: string[], force: boolean): void {
    const names = fs.readdirSync(this.#path).filter((name) => !STAGING_NAME_PATTERN.test(name))
    if (names.length > 0 && !force)
      throw new Error(`${this.#path} is not empty. Choose another directory, or add --force to replace the build in it`)

    const indexPath = join(this.#path, this.#kind.indexName)
    if (names.includes(this.#kind.indexName) && !tryOrUndefined(() => this.#kind.isOwnIndex(indexPath)))
      throw new Error(
        `${indexPath} was not written by this version of Theia, so it will not be replaced. Move it away first`,
      )

    const realPath = fs.realpathSync(this.#path)
    const filesToReplace = new Set([...this.listOwnFiles()].map((name) => join(realPath, name)))
    const inputPath = inputPaths.find((path) => filesToReplace.has(fs.realpathSync(path)))
    if (inputPath)
      throw new Error(`the input ${inputPath} has the name of an output file, and would be replaced. Rename it first`)
  }
}
