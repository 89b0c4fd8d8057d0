// `theia build`
import { statSync } from "node:fs"
import { totalmem } from "node:os"
import { join, parse } from "node:path"
import { CURRENT_FORMAT } from "../../../js/format/manifest.ts"
import { detectFormat, type InputFile } from "../../input/formats.ts"
import type { InputOptions } from "../../input/import-context.ts"
import { runNativeCommand } from "../../native/native-tool.ts"
import type { BuildRequest, BuildResult, InputFields } from "../../native/protocol.ts"
import type { AnyManifest } from "../../support/build-directory.ts"
import { BUILD_OUTPUT, commitBuild } from "../../support/build-output.ts"
import { InputSnapshot } from "../../support/input-snapshot.ts"
import { OutputDirectory } from "../../support/output-directory.ts"
import { getElapsedSeconds, ProgressIndicator } from "../../support/progress.ts"
import { createInterruptSignal } from "../../support/signals.ts"
import { removeStaleTempDirectories } from "../../support/temp-directory.ts"
import { listImageFiles } from "../../textures/image-files.ts"
import { checkMaterialLimits } from "../../textures/material-limits.ts"
import { VirtualTextureBuilder } from "../../textures/virtual-texture-builder.ts"
import { MeshInputs } from "../common/mesh-inputs.ts"
import type { ExecutionOptions } from "../common/options.ts"
import { type BuildReport, createBuildReport, createManifest } from "../common/report.ts"
import { createJsonSummary, formatSummary, listWarnings } from "./summary.ts"

/** The values of the flags of `theia build`. An omitted setting takes the builder's default. */
export interface BuildOptions extends InputOptions, ExecutionOptions {
  format: number
  positionBits?: number
  precision?: number
  maxTris?: number
  maxVerts?: number
  group?: number
  maxGroup?: number
  targetTris?: number
  lockBorder?: boolean
  permissive?: boolean
  keepUvs?: boolean
  regularize?: boolean
  /** The limit in bytes. */
  memory?: number
  temp?: string
}

/** Returns half of the machine's memory, or of the container's if that is less. */
function getDefaultMemoryLimit(): number {
  const containerBytes = process.constrainedMemory() || Number.POSITIVE_INFINITY
  return Math.floor(Math.min(totalmem(), containerBytes) / 2)
}

/** Viewers of formats 3 and 4 size every slot for the largest page, so pages are kept small. They have no materials. */
function applyLegacyDefaults(options: BuildOptions): BuildOptions {
  const { precision, maxGroup = Number.POSITIVE_INFINITY } = options
  const defaults = {
    maxTris: 124,
    maxVerts: 64,
    group: Math.min(4, maxGroup),
    positionBits: precision ? undefined : 16,
  }
  return { ...defaults, ...options, textures: false }
}

/** The default is not the system's temporary directory, because that is often in memory. */
function getTempDirectory(stagingPath: string, options: BuildOptions): string {
  return options.temp ?? stagingPath
}

function createRequest(inputFields: InputFields, stagingPath: string, options: BuildOptions): BuildRequest {
  return {
    ...inputFields,
    outputDirectory: stagingPath,
    tempDirectory: getTempDirectory(stagingPath, options),
    memoryLimitBytes: options.memory ?? getDefaultMemoryLimit(),
    threadCount: options.threads,
    positionBits: options.positionBits,
    gridStep: options.precision,
    maxClusterTriangles: options.maxTris,
    maxClusterVertices: options.maxVerts,
    groupClusters: options.group,
    maxGroupClusters: options.maxGroup,
    targetTriangleCount: options.targetTris,
    lockBorder: options.lockBorder,
    permissive: options.permissive,
    regularize: options.regularize,
  }
}

/** Writes the geometry of a format 5 build to `stagingPath`. `textureBuilder` may still be writing tiles afterward. */
async function buildHierarchy(
  files: InputFile[],
  snapshot: InputSnapshot,
  stagingPath: string,
  textureBuilder: VirtualTextureBuilder,
  options: BuildOptions,
  signal: AbortSignal,
): Promise<{ result: BuildResult; ignoredFeatures: string[] }> {
  using progress = options.quiet ? undefined : new ProgressIndicator("Building")
  const { deferredImages } = textureBuilder
  const imageOptions = { directory: stagingPath, deferredImages, checkMaterials: checkMaterialLimits, signal }
  using inputs = new MeshInputs(files, options, snapshot, imageOptions)
  await inputs.readScenes()
  const result = await runNativeCommand("build", createRequest(inputs.getFields(), stagingPath, options), {
    callbacks: {
      ...inputs.getCallbacks(),
      prepareTextures() {
        inputs.printIgnoredFeatures("the build")
        return textureBuilder.prepare(inputs.materialSet)
      },
      decodeMaps: ({ maps }) => textureBuilder.finishDecoding(maps),
      encodeTiles: ({ pyramids }) => textureBuilder.startTiling(pyramids),
    },
    onProgress: (percent) => progress?.update(percent),
    inheritedDescriptor: inputs.scratchDescriptor,
    signal,
  })
  return { result, ignoredFeatures: [...inputs.ignoredFeatures] }
}

/** Rewrites the staged build in format 3 or 4, and resolves to its manifest and report. */
async function stageLegacyBuild(
  stagingPath: string,
  report: BuildReport,
  modelName: string,
  { format, threads }: BuildOptions,
  signal: AbortSignal,
): Promise<{ manifest: AnyManifest; report: BuildReport }> {
  const { rewriteBuild } = await import("../repack/rewrite.ts")
  const options = { format, threadCount: threads, modelName, signal }
  const rewritten = await rewriteBuild(stagingPath, createManifest(report), stagingPath, options)
  const { levels, bytes } = rewritten.report
  return { manifest: rewritten.manifest, report: { ...report, levels, bytes, head: "" } }
}

export async function runBuild(inputPaths: string[], outputPath: string, userOptions: BuildOptions): Promise<void> {
  const { format } = userOptions
  const options = format === CURRENT_FORMAT ? userOptions : applyLegacyDefaults(userOptions)
  const snapshot = new InputSnapshot(inputPaths)
  const files = inputPaths.map(detectFormat)
  const signal = createInterruptSignal()
  using output = new OutputDirectory(outputPath, BUILD_OUTPUT, { inputPaths, force: options.force })
  if (options.temp) removeStaleTempDirectories(options.temp)
  await using textureBuilder = new VirtualTextureBuilder({
    outputDirectory: output.stagingPath,
    tempDirectory: getTempDirectory(output.stagingPath, options),
    keepUvs: options.keepUvs ?? false,
    permissive: options.permissive ?? false,
    signal,
  })

  const { result, ignoredFeatures } = await snapshot.runChecked(() =>
    buildHierarchy(files, snapshot, output.stagingPath, textureBuilder, options, signal),
  )
  const materialSet = await textureBuilder.finish()
  const nativeReport = createBuildReport(result.report)
  const { manifest, report } =
    format === CURRENT_FORMAT
      ? { manifest: { ...createManifest(nativeReport), ...materialSet }, report: nativeReport }
      : await stageLegacyBuild(output.stagingPath, nativeReport, parse(inputPaths[0]).name, options, signal)
  snapshot.checkUnchanged()
  commitBuild(output, manifest)
  if (format !== CURRENT_FORMAT && materialSet.materials)
    console.error(`Omitted from the build: the material, which format ${format} cannot store`)

  let imageBytes = 0
  for (const name of listImageFiles(materialSet)) imageBytes += statSync(join(outputPath, name)).size
  const seconds = getElapsedSeconds()
  const summary = { outputPath, format, result, report, materialSet, imageBytes, ignoredFeatures, seconds }
  if (options.json) console.log(JSON.stringify(createJsonSummary(summary)))
  else if (!options.quiet) console.log(formatSummary(summary))
  for (const warning of listWarnings(summary)) console.error(`Warning: ${warning}`)
}
