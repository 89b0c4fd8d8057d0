// Resolves a model's reference to another file. The reference was written on another machine, so its separators,
// letter case, encoding and leading directories may all be wrong here.
import { readdirSync, type Stats, statSync } from "node:fs"
import { dirname, join, normalize, parse, sep } from "node:path"
import { unescape as decodePercentEscapes } from "node:querystring"
import { tryOrUndefined } from "../support/errors.ts"
import type { InputSnapshot } from "../support/input-snapshot.ts"
import { AllowedPaths, formatAllowPathFlag, isInsideDirectory, resolveRealPath } from "./allowed-paths.ts"
import { type ByteString, quoteBytes, toBuffer, toByteString, toText } from "./byte-string.ts"

export interface FileFinderOptions {
  /** The values of `--allow-path`. */
  allowedDirectories?: string[]
  /** Receives each file that is found. */
  snapshot?: InputSnapshot
}

/** One interpretation of a reference. */
interface ParsedPath {
  /** The file system root that the path starts at, or "" if it is not absolute on this platform. */
  root: string
  components: string[]
  /** Whether the path is absolute on any platform, or is a URL. */
  isAbsolute: boolean
}

/** The common Windows code pages. None is guessed: a decoding is used only if a file has the resulting name. */
const LEGACY_ENCODINGS = ["windows-1252", "windows-1250", "windows-1251", "gb18030", "shift_jis", "euc-kr", "big5"]
const MAX_PATH_COMPONENTS = 256

function listDecodings(reference: ByteString): string[] {
  const encodings = /[\x80-\xff]/.test(reference) ? LEGACY_ENCODINGS : []
  return [toText(reference), ...encodings.map((encoding) => new TextDecoder(encoding).decode(toBuffer(reference)))]
}

/** Removes the scheme and the local host from a file URL, whose path may or may not be percent-encoded. */
function expandFileUrl(text: string): string[] {
  const path = text.replace(/^file:(\/\/localhost(?=\/))?(\/+(?=[a-z]:))?/i, "")
  return path === text ? [text] : [decodePercentEscapes(path), path]
}

function parsePath(text: string): ParsedPath {
  // Merging the separators also prevents Windows from connecting to the host of a UNC path.
  const path = text.replace(/[\\/]+/g, "/")
  const { root } = parse(path)
  const components = path.slice(root.length).split("/", MAX_PATH_COMPONENTS)
  return { root, components, isAbsolute: /^(\/|[a-z]:|[a-z][a-z\d+.-]+:\/)/i.test(path) }
}

function parseReferences(references: ByteString[]): ParsedPath[] {
  const texts = references.flatMap((reference) => listDecodings(reference.replace(/^"(.*)"$/, "$1")))
  return [...new Set(texts.flatMap(expandFileUrl))].map(parsePath)
}

function foldName(name: string): string {
  return name.normalize().toLowerCase()
}

function tryStat(path: ByteString): Stats | undefined {
  return tryOrUndefined(() => statSync(toBuffer(path)))
}

/** Finds the files that the input files of one directory refer to, directly or through a material library. */
export class FileFinder {
  readonly #allowedPaths: AllowedPaths
  readonly #snapshot: InputSnapshot | undefined
  /** Caches the entries of each directory, grouped by their case-folded names. */
  readonly #listings = new Map<ByteString, Map<string, ByteString[]>>()
  /** Caches the results of `find`, so that a reference always resolves to the same file and is reported once. */
  readonly #results = new Map<string, ByteString | undefined>()

  constructor(inputPath: string, { allowedDirectories, snapshot }: FileFinderOptions = {}) {
    this.#allowedPaths = new AllowedPaths(inputPath, allowedDirectories)
    this.#snapshot = snapshot
  }

  /**
   * Returns the first of `references` that resolves to an allowed regular file, relative to the directory of
   * `referrerPath`. Both kinds of slash and any letter case match. Otherwise, since models are often moved, it drops the
   * leading directories of an absolute or escaping path one at a time, and prints the substitution. If that fails too,
   * it throws if the file exists but is not allowed, and returns undefined if it is missing.
   */
  find(references: ByteString[], referrerPath: ByteString): ByteString | undefined {
    return this.#results.getOrInsertComputed(JSON.stringify([referrerPath, references]), () => {
      const path = this.#findAllowedFile(references, referrerPath)
      if (path) this.#snapshot?.addFile(toBuffer(path))
      return path
    })
  }

  #findAllowedFile(references: ByteString[], referrerPath: ByteString): ByteString | undefined {
    const baseDirectory = dirname(referrerPath)
    const parsedPaths = parseReferences(references)
    let forbiddenPath: ByteString | undefined
    for (const { root, components } of parsedPaths) {
      const path = this.#resolveFile(root ? root.replace(/\/$/, "") : baseDirectory, components)
      if (path && this.#allowedPaths.includes(path)) return path
      forbiddenPath ??= path
    }

    // A relative path inside the tree is never shortened: "tile7/texture.jpg" is not "texture.jpg".
    const externalPaths = parsedPaths.filter((path) => path.isAbsolute || this.#isEscaping(path, baseDirectory))
    for (const path of this.#iterateShortenedPaths(externalPaths, baseDirectory)) {
      if (this.#allowedPaths.includes(path)) {
        const remedy = forbiddenPath ? `. To read the original, pass ${formatAllowPathFlag(forbiddenPath)}` : ""
        printSubstitution(referrerPath, references[0], path, remedy)
        return path
      }
      forbiddenPath ??= path
    }
    if (forbiddenPath) throw this.#allowedPaths.createError(references[0], forbiddenPath)
    return undefined
  }

  /** Returns whether the ".." components of a relative path lead out of both `baseDirectory` and the input's tree. */
  #isEscaping({ components }: ParsedPath, baseDirectory: ByteString): boolean {
    const path = normalize(toByteString(components.join("/")))
    if (!path.startsWith(`..${sep}`)) return false
    return !isInsideDirectory(join(resolveRealPath(baseDirectory), path), this.#allowedPaths.inputDirectory)
  }

  /** Yields the files in `baseDirectory` that match a suffix of one of `paths`, longest suffix first. */
  *#iterateShortenedPaths(paths: ParsedPath[], baseDirectory: ByteString): Generator<ByteString> {
    const maxComponentCount = Math.max(...paths.map(({ components }) => components.length))
    for (let droppedCount = 0; droppedCount < maxComponentCount; droppedCount++) {
      for (const { components } of paths) {
        const path = this.#resolveFile(baseDirectory, components.slice(droppedCount))
        if (path) yield path
      }
    }
  }

  /** Returns undefined unless the result is a regular file. */
  #resolveFile(baseDirectory: ByteString, components: string[]): ByteString | undefined {
    let path = baseDirectory
    for (const component of components) {
      if (component === "" || component === ".") continue
      const exactName = toByteString(component)
      const name = tryStat(`${path}/${exactName}`) ? exactName : this.#findIgnoringCase(`${path}/`, component)
      if (name === undefined) return undefined
      path += `/${name}`
    }
    return tryStat(path)?.isFile() ? path : undefined
  }

  #findIgnoringCase(directory: ByteString, name: string): ByteString | undefined {
    const matches = this.#getListing(directory).get(foldName(name)) ?? []
    if (matches.length < 2) return matches[0]
    throw new Error(
      `${JSON.stringify(name)} is ambiguous: it matches ${matches.map(quoteBytes).join(" and ")} in ${toText(directory)}. Rename the intended file to match exactly`,
    )
  }

  #getListing(directory: ByteString): Map<string, ByteString[]> {
    return this.#listings.getOrInsertComputed(directory, () => {
      const entries = tryOrUndefined(() => readdirSync(toBuffer(directory), "latin1")) ?? []
      return Map.groupBy(entries, (entry) => foldName(toText(entry)))
    })
  }
}

/** Returns whether `reference` is a relative path into a subdirectory, such as "tile7/model.mtl". */
export function isInSubdirectory(reference: ByteString): boolean {
  const [{ isAbsolute, components }] = parseReferences([reference])
  const names = normalize(components.join("/")).split(sep)
  return !isAbsolute && names.length > 1 && names[0] !== ".."
}

/** Tells the user that the file `path` is read instead of the one that `referrerPath` names as `reference`. */
export function printSubstitution(
  referrerPath: ByteString,
  reference: ByteString,
  path: ByteString,
  remedy = "",
): void {
  console.error(`Substituted ${quoteBytes(path)} for ${quoteBytes(reference)} in ${quoteBytes(referrerPath)}${remedy}`)
}

/** Explains why `FileFinder.find` did not resolve `reference`, and gives the remedy. */
export function describeMissingFile(reference: ByteString): string {
  const problem = /^(https?|ftp):/i.test(reference) ? "is a URL, and Theia downloads nothing" : "is missing"
  return `${quoteBytes(reference)} ${problem}. Put the file in the model's directory, and correct the path if necessary`
}
