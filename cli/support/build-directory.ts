// Names and reads the files of a build directory.
import { readdirSync, readFileSync, statSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { type LegacyManifest, validateLegacyManifest } from "../../js/format/legacy-manifest.ts"
import { BINARY_FILE_PATTERN, CURRENT_FORMAT, type Manifest, parseManifest } from "../../js/format/manifest.ts"
import { tryOrUndefined } from "./errors.ts"
import { InputSnapshot } from "./input-snapshot.ts"

export type AnyManifest = Manifest | LegacyManifest

/** A further manifest in a build directory. It shows the same hierarchy with its own `roots` or `detailCap`. */
export interface SecondaryManifest {
  name: string
  /** One binary file that it refers to. */
  requiredFile: string
}

export const MANIFEST_NAME = "manifest.json"

/** A larger JSON file is assumed not to be a manifest, and is not parsed. */
const MAX_MANIFEST_BYTES = 16 << 20

/** Returns the name of the binary file whose content has `hash`, which is 16 hexadecimal digits. */
export function formatFileName(hash: string): string {
  return `theia-${hash}.bin`
}

export function parseFileHash(fileName: string): string {
  return fileName.slice("theia-".length, -".bin".length)
}

/** Lists regular files only: a symbolic link or a directory is never part of a build, whatever its name. */
export function listFileNames(directory: string): string[] {
  const entries = readdirSync(directory, { withFileTypes: true })
  return entries.filter((entry) => entry.isFile()).map((entry) => entry.name)
}

/** Accepts the path of a build directory or of its manifest, and returns the directory. */
export function resolveBuildDirectory(path: string): string {
  return basename(path) === MANIFEST_NAME ? dirname(path) : path
}

export function readManifest(directory: string): AnyManifest {
  const path = join(directory, MANIFEST_NAME)
  const isDirectory = statSync(directory, { throwIfNoEntry: false })?.isDirectory()
  if (!isDirectory || !statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new Error(`${directory} is not a directory with a ${MANIFEST_NAME}. Pass the output of "theia build"`)
  return parseAnyManifest(readFileSync(path, "utf8"), path)
}

/** Parses and validates a manifest in any format. `location` is its path or URL, for error messages. */
export function parseAnyManifest(text: string, location: string): AnyManifest {
  const manifest = parseManifest(text, location)
  return manifest.format === CURRENT_FORMAT ? manifest : validateLegacyManifest(manifest, location)
}

/** Lists the binary files of a build in format 2 to 4, which only its manifest identifies. Format 5 has none. */
export function listLevelFiles(manifest: AnyManifest): string[] {
  return manifest.format === CURRENT_FORMAT ? [] : manifest.levels.map(({ file }) => file)
}

/** Lists the binary files in `directory` that may belong to the build that `manifest` describes. */
export function listBinaryFiles(directory: string, manifest: AnyManifest): string[] {
  if (manifest.format !== CURRENT_FORMAT) return listLevelFiles(manifest)
  return readdirSync(directory).filter((name) => BINARY_FILE_PATTERN.test(name))
}

/** Reads the manifest of a build that is a command's input, and records the versions of all of the build's files. */
export function openSourceBuild(directory: string): { manifest: AnyManifest; snapshot: InputSnapshot } {
  const snapshot = new InputSnapshot([join(directory, MANIFEST_NAME)])
  const manifest = readManifest(directory)
  for (const name of listBinaryFiles(directory, manifest)) snapshot.addFile(join(directory, name))
  return { manifest, snapshot }
}

export function listSecondaryManifests(directory: string): SecondaryManifest[] {
  const manifests: SecondaryManifest[] = []
  for (const name of listFileNames(directory)) {
    const path = join(directory, name)
    if (name === MANIFEST_NAME || !/\.json$/i.test(name) || statSync(path).size > MAX_MANIFEST_BYTES) continue
    const json = tryOrUndefined(() => JSON.parse(readFileSync(path, "utf8")))
    if (!json?.format) continue
    const requiredFile = json.head ?? json.levels?.[0]?.file
    if (typeof requiredFile === "string") manifests.push({ name, requiredFile })
  }
  return manifests
}
