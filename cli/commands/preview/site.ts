// `theia preview --export`: writes the page, the viewer and the build to a directory for any static web server.
import { copyFileSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { CURRENT_FORMAT } from "../../../js/format/manifest.ts"
import { listBinaryFiles, listFileNames, listLevelFiles, openSourceBuild } from "../../support/build-directory.ts"
import { BUILD_OUTPUT, commitBuild } from "../../support/build-output.ts"
import { OutputDirectory } from "../../support/output-directory.ts"
import { copyImageFiles, listImageFiles } from "../../textures/image-files.ts"
import { GENERATOR_TAG, VIEWER_SCRIPT_NAME, VIEWER_SCRIPT_PATH } from "./page.ts"

interface ExportOptions {
  /** Allows a directory that is not empty. */
  force?: boolean
}

const PAGE_NAME = "index.html"

/** Throws if exporting to `sitePath` would replace files that an earlier export did not write. */
export function checkSiteDirectory(sitePath: string, { force }: ExportOptions): void {
  if (!existsSync(sitePath)) return
  if (!statSync(sitePath).isDirectory()) throw new Error(`--export must be a directory, but ${sitePath} is not one`)
  const names = readdirSync(sitePath)
  if (names.length > 0 && !force)
    throw new Error(`${sitePath} is not empty. Choose another directory, or add --force to replace the export in it`)
  const isEarlierExport =
    names.includes(PAGE_NAME) && readFileSync(join(sitePath, PAGE_NAME), "utf8").includes(GENERATOR_TAG)
  if (isEarlierExport) return
  const foreignPath = [PAGE_NAME, VIEWER_SCRIPT_NAME].map((name) => join(sitePath, name)).find(existsSync)
  if (foreignPath)
    throw new Error(`${foreignPath} was not written by Theia, so it will not be replaced. Move it away first`)
}

/** Copies the build's own files and no others. */
export async function copyBuild(sourceDirectory: string, outputPath: string, { force }: ExportOptions): Promise<void> {
  const { manifest, snapshot } = openSourceBuild(sourceDirectory)
  const isLegacy = manifest.format !== CURRENT_FORMAT
  const imageNames = isLegacy ? new Set<string>() : listImageFiles(manifest)
  const requiredNames = isLegacy ? listLevelFiles(manifest) : [manifest.head, ...imageNames]
  const regularFileNames = new Set(listFileNames(sourceDirectory))
  const names = listBinaryFiles(sourceDirectory, manifest).filter((name) => regularFileNames.has(name))
  const missingName = requiredNames.find((name) => !names.includes(name))
  if (missingName) throw new Error(`${join(sourceDirectory, missingName)} is missing. Copy or build it again`)
  using output = new OutputDirectory(outputPath, BUILD_OUTPUT, { force })
  for (const name of names)
    if (!imageNames.has(name)) copyFileSync(join(sourceDirectory, name), join(output.stagingPath, name))
  if (!isLegacy) manifest.images = await copyImageFiles(sourceDirectory, manifest, output.stagingPath)
  snapshot.checkUnchanged()
  commitBuild(output, manifest)
}

export function writeViewerFiles(sitePath: string, html: string): void {
  writeFileSync(join(sitePath, PAGE_NAME), html)
  writeFileSync(join(sitePath, VIEWER_SCRIPT_NAME), readFileSync(VIEWER_SCRIPT_PATH))
}
