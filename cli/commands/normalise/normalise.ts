// `theia normalise`
import { lstatSync, mkdirSync, realpathSync, renameSync, statSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import type { ByteString } from "../../input/byte-string.ts"
import { checkInputFile } from "../../input/formats.ts"
import { ImportContext } from "../../input/import-context.ts"
import { findMtlLibraries } from "../../input/mesh-file-materials.ts"
import { createDirectory } from "../../support/create-directory.ts"
import { InputSnapshot } from "../../support/input-snapshot.ts"
import { createInterruptSignal } from "../../support/signals.ts"
import { createTempDirectory, removeStaleTempDirectories } from "../../support/temp-directory.ts"
import { formatCount, formatLength } from "../../support/text-format.ts"
import { findBlender, runBlenderScript } from "./blender.ts"
import { stripGlbImageMetadata } from "./glb-metadata.ts"
import { writePythonModules } from "./python-modules.ts"

export interface NormaliseOptions {
  size?: number
  reference?: string
  origin: "surface" | "bounds" | "match" | "keep"
  textures: boolean
  allowPath?: string[]
  force?: boolean
  blender?: string
}

/** The arguments of `find_file` in python/channel.py. */
interface FileRequest {
  references: ByteString[]
  modelPath: string
  referrerPath: ByteString
}

/** The arguments of `find_libraries` in python/channel.py. */
interface LibraryRequest {
  statements: ByteString[]
  modelPath: string
}

type ScriptRequest = FileRequest | LibraryRequest

/** The result of `normalize_model` in python/bake.py. */
interface BakeResult {
  triangleCount: number
  scale: number
  extent: number[]
  /** Describes what the source contains and the output does not. */
  omissions: string[]
}

function checkPaths(inputPaths: string[], outputPath: string): void {
  for (const path of inputPaths) checkInputFile(path)
  if (!/\.glb$/i.test(outputPath))
    throw new Error(`${outputPath}: the output is a GLB file, so its name must end in .glb`)
  if (!statSync(outputPath, { throwIfNoEntry: false })) return
  if (inputPaths.some((path) => realpathSync(path) === realpathSync(outputPath)))
    throw new Error(`${outputPath} is also an input. Choose another name for the output`)
}

function checkOutputAvailable(outputPath: string, { force }: NormaliseOptions): void {
  if (!force && lstatSync(outputPath, { throwIfNoEntry: false }))
    throw new Error(`${outputPath} already exists. Choose another name for the output, or add --force to replace it`)
}

function resolveRequest(request: ScriptRequest, context: ImportContext) {
  if ("references" in request)
    return context.getFileFinder(request.modelPath).find(request.references, request.referrerPath) ?? null
  // The missing libraries of --reference are not omissions of the source.
  context.ignoredFeatures.clear()
  const paths = findMtlLibraries(request.modelPath, request.statements, context)
  return { paths, omissions: [...context.ignoredFeatures] }
}

export async function runNormalise(sourcePath: string, outputPath: string, options: NormaliseOptions): Promise<void> {
  const { size, reference, origin } = options
  if (origin === "match" && !reference) throw new Error("--origin match requires --reference")
  const inputPaths = reference ? [sourcePath, reference] : [sourcePath]
  checkPaths(inputPaths, outputPath)
  checkOutputAvailable(outputPath, options)
  const signal = createInterruptSignal()
  const outputDirectory = resolve(dirname(outputPath))
  createDirectory(outputDirectory)
  removeStaleTempDirectories(outputDirectory)
  using stagingDirectory = createTempDirectory(outputDirectory)
  const stagedPath = join(stagingDirectory.path, "model.glb")
  const workDirectory = join(realpathSync(stagingDirectory.path), "work")
  mkdirSync(workDirectory)
  const scriptArguments = {
    source_path: resolve(sourcePath),
    output_path: stagedPath,
    work_directory: workDirectory,
    origin_mode: origin,
    has_textures: options.textures,
    reference_path: reference && resolve(reference),
    target_size: size,
  }
  const snapshot = new InputSnapshot(inputPaths)
  using context = new ImportContext(options, snapshot)
  const script = writePythonModules(stagingDirectory.path)
  const result = await snapshot.runChecked(() =>
    runBlenderScript<ScriptRequest, BakeResult>(findBlender(options.blender), script, {
      scriptArguments,
      answerRequest: (request) => resolveRequest(request, context),
      signal,
    }),
  )
  await stripGlbImageMetadata(stagedPath)
  signal.throwIfAborted()
  snapshot.checkUnchanged()
  // Another process may have created the output in the meantime.
  checkOutputAvailable(outputPath, options)
  renameSync(stagedPath, outputPath)
  if (result.omissions.length > 0) console.error(`Omitted from ${outputPath}: ${result.omissions.join("; ")}`)
  const dimensions = `${result.extent.map(formatLength).join(" by ")} units, scaled by ${formatLength(result.scale)}`
  console.log(`Wrote ${outputPath}: ${formatCount(result.triangleCount)} triangles, ${dimensions}`)
}
