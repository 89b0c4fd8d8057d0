// `theia preview`
import { once } from "node:events"
import { statSync } from "node:fs"
import { basename, join, resolve } from "node:path"
import { CURRENT_FORMAT } from "../../../js/format/manifest.ts"
import type { InputOptions } from "../../input/import-context.ts"
import { readManifest, resolveBuildDirectory } from "../../support/build-directory.ts"
import { createInterruptSignal } from "../../support/signals.ts"
import { createSystemTempDirectory } from "../../support/temp-directory.ts"
import { createPage, MODEL_DIRECTORY_NAME } from "./page.ts"
import { startPreviewServer } from "./server.ts"
import { checkSiteDirectory, copyBuild, writeViewerFiles } from "./site.ts"

export interface PreviewOptions extends InputOptions {
  force?: boolean
  port?: number
  open: boolean
  error?: number
  slots?: number
  units?: string
  export?: string
  title?: string
}

interface Model {
  /** The command's arguments. */
  paths: string[]
  /** The existing build, or undefined if `paths` are mesh files that must be built first. */
  buildDirectory: string | undefined
  title: string
}

/** Returns the validated build that `paths` name, or undefined if they are mesh files. */
function findBuildDirectory(paths: string[], { mesh, up, textures }: PreviewOptions): string | undefined {
  const isDirectory = (path: string) => statSync(path, { throwIfNoEntry: false })?.isDirectory()
  const directory = paths.map(resolveBuildDirectory).find(isDirectory)
  if (!directory) return undefined
  readManifest(directory)
  if (paths.length > 1) throw new Error(`${directory} is a build. Pass one build, or only mesh files`)
  if (mesh !== undefined || up === "z" || textures === false)
    throw new Error(`${directory} is already built. Pass --mesh, --up and --no-textures to "theia build"`)
  return directory
}

async function buildMeshes(paths: string[], outputPath: string, options: PreviewOptions): Promise<void> {
  const { runBuild } = await import("../build/build.ts")
  await runBuild(paths, outputPath, { ...options, format: CURRENT_FORMAT })
}

/** Serves until the process is interrupted. Mesh files are built into a temporary directory. */
async function serveModel({ paths, buildDirectory, title }: Model, options: PreviewOptions): Promise<void> {
  const signal = createInterruptSignal()
  using tempDirectory = buildDirectory ? undefined : createSystemTempDirectory()
  const servedDirectory = tempDirectory?.path ?? (buildDirectory as string)
  const html = createPage(title, { units: options.units, stats: "" })
  // The server starts first, so that a port in use is reported before a long build.
  using server = await startPreviewServer(servedDirectory, html, options.port ?? 0)
  if (tempDirectory) await buildMeshes(paths, tempDirectory.path, options)

  const { url } = server
  for (const name of ["error", "slots"] as const) if (options[name]) url.searchParams.set(name, String(options[name]))
  console.log(`Previewing ${paths.join(", ")} at ${url} (Ctrl-C to stop)`)
  if (options.open) {
    const { default: openInBrowser } = await import("open")
    await openInBrowser(url.href)
  }
  if (!signal.aborted) await once(signal, "abort")
}

async function exportModel({ paths, buildDirectory, title }: Model, sitePath: string, options: PreviewOptions) {
  const { units, error, slots } = options
  checkSiteDirectory(sitePath, options)
  const modelPath = join(sitePath, MODEL_DIRECTORY_NAME)
  if (buildDirectory) await copyBuild(buildDirectory, modelPath, options)
  else await buildMeshes(paths, modelPath, options)
  writeViewerFiles(sitePath, createPage(title, { units, error, slots }))
  console.log(`Exported ${sitePath}. Upload it to any static web server`)
}

export async function runPreview(paths: string[], options: PreviewOptions): Promise<void> {
  const buildDirectory = findBuildDirectory(paths, options)
  const model = { paths, buildDirectory, title: options.title ?? basename(resolve(buildDirectory ?? paths[0])) }
  if (options.export === undefined) await serveModel(model, options)
  else await exportModel(model, options.export, options)
}
