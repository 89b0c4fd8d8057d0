// What `theia build` prints when it has finished.
import { existsSync } from "node:fs"
import { join } from "node:path"
import { CURRENT_FORMAT } from "../../../js/format/manifest.ts"
import type { BuildResult } from "../../native/protocol.ts"
import { listSecondaryManifests, MANIFEST_NAME } from "../../support/build-directory.ts"
import { formatCount, formatLength, formatPercent } from "../../support/text-format.ts"
import type { MaterialSet } from "../../textures/image-files.ts"
import { type BuildReport, createManifest, formatBuildReport } from "../common/report.ts"

export interface BuildSummary {
  outputPath: string
  format: number
  result: BuildResult
  /** Describes the committed files, which for format 3 or 4 are not those of `result`. */
  report: BuildReport
  materialSet: MaterialSet
  imageBytes: number
  ignoredFeatures: string[]
  seconds: number
}

/** A larger fraction causes a warning. Real exports have up to 10% of triangles without area. */
const MAX_DROPPED_FRACTION = 0.25

/** Excludes the materials that were added for baked levels. */
function countSourceMaterials({ materials = [] }: MaterialSet): number {
  return materials.filter(({ baked }) => !baked).length
}

/** Includes the streamed images, each of which has its own position in the virtual texture. */
function countSourceImages({ materials = [], images = [] }: MaterialSet): number {
  const streamedPositions = new Set(materials.flatMap(({ streamedMap }) => streamedMap?.at.join() ?? []))
  return images.length + streamedPositions.size
}

export function createJsonSummary(summary: BuildSummary): object {
  const { result, report, materialSet } = summary
  const cliPeakBytes = 1024 * process.resourceUsage().maxRSS
  return {
    ...createManifest(report),
    ...report,
    format: summary.format,
    materials: countSourceMaterials(materialSet),
    images: countSourceImages(materialSet),
    imageBytes: summary.imageBytes,
    leftOut: summary.ignoredFeatures,
    seconds: summary.seconds,
    stageSeconds: result.stageSeconds,
    peakBytes: result.peakResidentBytes + cliPeakBytes,
    spilledBytes: result.spilledBytes,
  }
}

export function formatSummary(summary: BuildSummary): string {
  const { outputPath, format, result, report, imageBytes, seconds } = summary
  const storedMaterialSet = format === CURRENT_FORMAT ? summary.materialSet : {}
  const materialCount = countSourceMaterials(storedMaterialSet)
  const imageCount = countSourceImages(storedMaterialSet)
  const lines = [formatBuildReport(report), `Maximum quantization error: ${formatLength(report.displacement)} units`]
  if (report.droppedTriangles > 0)
    lines.push(
      `Triangles dropped for zero area on the grid or a non-finite position: ${formatCount(report.droppedTriangles)}`,
    )
  if (result.seamLevel > 0)
    lines.push(`UV seams are crossed from level ${result.seamLevel} up, so textures may be distorted there`)
  if (materialCount > 0) lines.push(`Materials: ${formatCount(materialCount)}`)
  if (imageCount > 0) lines.push(`Images: ${formatCount(imageCount)}, in ${formatCount(imageBytes)} bytes`)
  lines.push(`Built ${outputPath} in ${seconds.toFixed(1)} s`)
  return lines.join("\n")
}

/** Describes the outcomes that the user probably did not intend. */
export function listWarnings({ outputPath, format, result, report }: BuildSummary): string[] {
  const { triangles, droppedTriangles, bounds, gridStep, origin } = report
  const warnings: string[] = []
  const droppedFraction = droppedTriangles / (triangles + droppedTriangles)
  if (droppedFraction > MAX_DROPPED_FRACTION) {
    const extent = Math.max(...bounds.max.map((max, axis) => max - bounds.min[axis]))
    warnings.push(
      `${formatPercent(droppedFraction)} of the triangles were dropped. The model is ${formatLength(extent)} units across, and the grid step is ${formatLength(gridStep)}. Remove any outliers far from the rest, or make the grid finer`,
    )
  }
  const { repairedUvCount } = result.report
  if (repairedUvCount > 0)
    warnings.push(
      `UV coordinates that are not finite or are beyond ±30,000 were replaced with 0. Affected vertices: ${formatCount(repairedUvCount)}`,
    )
  if (format !== CURRENT_FORMAT && origin.some(Boolean))
    warnings.push(
      `format ${format} has no origin, and the model is too far from zero for float32 to represent its detail. Use format ${CURRENT_FORMAT}, or move the model closer to zero`,
    )
  for (const { name, requiredFile } of listSecondaryManifests(outputPath)) {
    if (!existsSync(join(outputPath, requiredFile)))
      warnings.push(`${name} refers to files that no longer exist. Create it again from the new ${MANIFEST_NAME}`)
  }
  return warnings
}
