// A temporary local copy of a build on a web server. Files are downloaded as the inspection needs them.
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { CURRENT_FORMAT } from "../../../js/format/manifest.ts"
import { MANIFEST_NAME } from "../../support/build-directory.ts"
import { formatError } from "../../support/errors.ts"
import { createInterruptSignal } from "../../support/signals.ts"
import { createSystemTempDirectory } from "../../support/temp-directory.ts"
import { listImageFiles } from "../../textures/image-files.ts"
import { RemoteBuild } from "./remote-build.ts"

export interface Mirror {
  /** The URL of the manifest, without its query string. */
  url: string
  signal: AbortSignal
  /** Initially it holds the manifest, the head file and the images, or all files of a build in format 2, 3 or 4. */
  directory: string
  /** Copies a file into `directory`, unless it is there. */
  download(fileName: string): Promise<void>
  /** Describes the problems with the server's configuration that have been seen so far. */
  listWarnings(): string[]
}

/** Calls `action` and then removes the copy. In error messages, the copy's paths are replaced by their URLs. */
export async function withMirror(url: string, action: (mirror: Mirror) => Promise<void>): Promise<void> {
  const signal = createInterruptSignal()
  const remoteBuild = new RemoteBuild(url, signal)
  const manifest = await remoteBuild.fetchManifest()
  using tempDirectory = createSystemTempDirectory()
  const directory = tempDirectory.path
  const manifestPath = join(directory, MANIFEST_NAME)
  const manifestUrl = remoteBuild.printableManifestUrl

  async function download(fileName: string, levelFileBytes?: number): Promise<void> {
    const path = join(directory, fileName)
    if (!existsSync(path)) writeFileSync(path, await remoteBuild.fetchBinaryFile(fileName, levelFileBytes))
  }

  try {
    writeFileSync(manifestPath, JSON.stringify(manifest))
    let rootFileName: string
    if (manifest.format === CURRENT_FORMAT) {
      for (const fileName of [manifest.head, ...listImageFiles(manifest)]) await download(fileName)
      rootFileName = manifest.head
    } else {
      for (const { file, byteLength } of manifest.levels) await download(file, byteLength)
      rootFileName = manifest.levels[manifest.roots[0].level].file
    }
    await remoteBuild.checkRangeSupport(rootFileName, readFileSync(join(directory, rootFileName)))
    await action({ url: manifestUrl, signal, directory, download, listWarnings: () => remoteBuild.listWarnings() })
  } catch (error) {
    const directoryUrl = manifestUrl.slice(0, manifestUrl.lastIndexOf("/"))
    const message = formatError(error).replaceAll(manifestPath, () => manifestUrl)
    throw new Error(message.replaceAll(directory, () => directoryUrl))
  }
}
