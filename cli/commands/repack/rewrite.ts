// Has the native tool rewrite a build in another format or on a coarser grid. `build` and `inspect` use it too.
import { CURRENT_FORMAT } from "../../../js/format/manifest.ts"
import { runNativeCommand } from "../../native/native-tool.ts"
import type { LegacySourceReport, RepackSourceFields } from "../../native/protocol.ts"
import { type AnyManifest, parseFileHash } from "../../support/build-directory.ts"
import { copyImageFiles } from "../../textures/image-files.ts"
import { type BuildReport, createBuildReport, createManifest, sumLevels } from "../common/report.ts"
import { createLegacyManifest } from "./legacy-output.ts"
import { checkLegacyCounts, getLegacySourceFields } from "./legacy-source.ts"

export interface RewriteOptions {
  format: number
  positionBits?: number
  threadCount?: number
  /** The `name` of a manifest in format 3 or 4. */
  modelName?: string
  signal: AbortSignal
}

export interface RewrittenBuild {
  manifest: AnyManifest
  report: BuildReport
  /** What the tool found in a source in format 2, 3 or 4. */
  legacySource?: LegacySourceReport
}

function getSourceFields(directory: string, manifest: AnyManifest): RepackSourceFields {
  if (manifest.format !== CURRENT_FORMAT) return { legacySource: getLegacySourceFields(directory, manifest) }
  return { source: { buildDirectory: directory, headHash: parseFileHash(manifest.head) } }
}

/** Writes the binary files to `outputDirectory`. The caller writes the manifest. */
export async function rewriteBuild(
  sourceDirectory: string,
  source: AnyManifest,
  outputDirectory: string,
  { format, positionBits, threadCount, modelName, signal }: RewriteOptions,
): Promise<RewrittenBuild> {
  const sourceFields = getSourceFields(sourceDirectory, source)
  const request = { ...sourceFields, outputDirectory, outputFormat: format, positionBits, threadCount }
  const result = await runNativeCommand("repack", request, { callbacks: {}, signal })
  const { legacySource, legacyOutput } = result
  if (source.format !== CURRENT_FORMAT && legacySource) checkLegacyCounts(sourceDirectory, source, legacySource.totals)

  const report = createBuildReport(result.report)
  if (legacyOutput) {
    const { levels, sourceTriangleCount, rootTriangleCount } = legacyOutput.totals
    const bytes = sumLevels(levels, "bytes")
    return {
      manifest: await createLegacyManifest(outputDirectory, legacyOutput, report.bounds, modelName),
      report: { ...report, levels, triangles: sourceTriangleCount, rootTriangles: rootTriangleCount, bytes },
      legacySource,
    }
  }
  if (source.format !== CURRENT_FORMAT)
    return { manifest: { ...createManifest(report), repackedFrom: source.format }, report, legacySource }

  const images = await copyImageFiles(sourceDirectory, source, outputDirectory)
  return { manifest: { ...source, ...createManifest(report), images }, report }
}
