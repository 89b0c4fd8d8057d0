// Writes a build, in any format, to an output directory.
import { constants, copyFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { MAX_FILE_BYTES } from "../../js/format/limits.ts"
import { BINARY_FILE_PATTERN, CURRENT_FORMAT } from "../../js/format/manifest.ts"
import { validateTiles } from "../../js/format/tile-layout.ts"
import { type AnyManifest, listLevelFiles, MANIFEST_NAME, parseAnyManifest, readManifest } from "./build-directory.ts"
import { formatIndex, type OutputDirectory, type OutputKind } from "./output-directory.ts"
import { formatCount } from "./text-format.ts"

export const BUILD_OUTPUT: OutputKind = {
  indexName: MANIFEST_NAME,
  contentAddressedPattern: BINARY_FILE_PATTERN,
  isOwnIndex: (path) => Boolean(readManifest(dirname(path))),
  listIndexedFiles: (directory) => listLevelFiles(readManifest(directory)),
}

/** Throws unless the loader accepts the text that would be written for `manifest`. */
function checkLoadable(manifest: AnyManifest): void {
  const location = `the new ${MANIFEST_NAME} was not written, because no viewer could load it`
  const text = formatIndex(manifest)
  const byteLength = Buffer.byteLength(text)
  if (byteLength > MAX_FILE_BYTES)
    throw new Error(
      `${location}: it has ${formatCount(byteLength)} bytes, but the limit is ${formatCount(MAX_FILE_BYTES)}. Merge some materials, or build the model in parts`,
    )
  const parsedManifest = parseAnyManifest(text, location)
  if (parsedManifest.format === CURRENT_FORMAT) validateTiles(parsedManifest, location)
}

/** Validates `manifest`, and commits the staged files of the build that it describes. */
export function commitBuild(output: OutputDirectory, manifest: AnyManifest): void {
  checkLoadable(manifest)
  if (manifest.format === CURRENT_FORMAT) {
    output.commit(manifest)
    return
  }
  const levelFiles = listLevelFiles(manifest)
  output.checkNamesAvailable(levelFiles)
  const oldFiles = output.listOwnFiles()
  // Level files are not content-addressed, so overwriting them would corrupt the old build while its manifest is
  // current. An interim commit switches to copies with temporary names first.
  if (levelFiles.some((name) => oldFiles.has(name))) {
    const levels = manifest.levels.map(({ file, byteLength }) => {
      const interimName = file.replace(".bin", `-${process.pid}.bin`)
      copyFileSync(join(output.stagingPath, file), join(output.stagingPath, interimName), constants.COPYFILE_FICLONE)
      return { file: interimName, byteLength }
    })
    const interimManifest = { ...manifest, levels }
    output.commit(interimManifest, listLevelFiles(interimManifest))
  }
  output.commit(manifest, levelFiles)
}
