// `theia inspect`
import { existsSync } from "node:fs"
import { join } from "node:path"
import { CURRENT_FORMAT, type Manifest } from "../../../js/format/manifest.ts"
import { runNativeCommand } from "../../native/native-tool.ts"
import {
  formatFileName,
  MANIFEST_NAME,
  parseFileHash,
  readManifest,
  resolveBuildDirectory,
} from "../../support/build-directory.ts"
import { checkImageFiles } from "../../textures/image-files.ts"
import { createBuildReport, createManifest, formatBuildReport } from "../common/report.ts"
import { formatCrackedGroups, formatScan, type InspectionResult, type InspectOptions } from "./inspection.ts"
import { formatMeasurement, measureBuild } from "./measure.ts"
import type { Mirror } from "./mirror.ts"

/** Throws if `manifest` disagrees with `actual` and `materialCount`, which are derived from the binary files. */
function checkManifest(path: string, manifest: Manifest, actual: Manifest, materialCount: number): void {
  const comparisons = [
    ["triangles", manifest.triangles, actual.triangles],
    ["bytes", manifest.bytes, actual.bytes],
    ["origin", manifest.origin, actual.origin],
    ["bounds.min", manifest.bounds.min, actual.bounds.min],
    ["bounds.max", manifest.bounds.max, actual.bounds.max],
    ["colours", Boolean(manifest.colours), Boolean(actual.colours)],
  ]
  for (const [field, declaredValue, actualValue] of comparisons) {
    if (String(declaredValue) !== String(actualValue))
      throw new Error(
        `${path} declares ${field} as ${declaredValue}, but the binary files have ${actualValue}. Build the mesh again`,
      )
  }
  if (materialCount > (manifest.materials?.length ?? 1))
    throw new Error(`${path} lacks material ${materialCount - 1}, which a cluster uses. Build the mesh again`)
}

async function inspectBuild(directory: string, options: InspectOptions, mirror?: Mirror): Promise<InspectionResult> {
  const manifest = readManifest(directory)
  if (manifest.format !== CURRENT_FORMAT) {
    const { inspectLegacyBuild } = await import("./inspect-legacy.ts")
    return inspectLegacyBuild(directory, manifest, options)
  }
  const isRepacked = Boolean(manifest.repackedFrom)
  const buildFields = { buildDirectory: directory, headHash: parseFileHash(manifest.head) }
  const result = await runNativeCommand(
    "inspect",
    {
      ...buildFields,
      scan: options.scan,
      threadCount: options.threads,
      allowCracks: isRepacked,
      isRemote: Boolean(mirror),
    },
    { callbacks: { downloadFile: ({ hash }) => mirror?.download(formatFileName(hash)) }, signal: mirror?.signal },
  )
  const report = createBuildReport(result.report)
  const actualManifest = createManifest(report)
  checkManifest(join(directory, MANIFEST_NAME), manifest, actualManifest, result.materialCount)
  const imageBytes = await checkImageFiles(directory, manifest)

  const { rootTriangles, gridStep, levels } = report
  const { scan } = result
  const measurement = options.measure && (await measureBuild(buildFields, options.measure, options))
  const crackedGroups = isRepacked ? result.crackedGroupCount : undefined
  return {
    json: { ...actualManifest, imageBytes, rootTriangles, gridStep, levels, scan, crackedGroups, measurement },
    text: `${formatBuildReport(report)}\n${formatScan(scan)}${formatMeasurement(measurement)}${formatCrackedGroups(crackedGroups)}`,
  }
}

async function printInspection(directory: string, options: InspectOptions, mirror?: Mirror): Promise<void> {
  const { json, text, notes = [] } = await inspectBuild(directory, options, mirror)
  const warnings = mirror?.listWarnings()
  if (options.json) {
    console.log(JSON.stringify({ ...json, warnings }))
    return
  }
  console.log([`${text}No errors in ${mirror?.url ?? directory}`, ...notes].join("\n"))
  for (const warning of warnings ?? []) console.log(`Warning: ${warning}`)
}

/** Also recognizes a URL whose scheme is wrong or missing, which a message about a missing path would print in full. */
function isUrl(location: string): boolean {
  return /:\/\/|\?.*=/.test(location) && !existsSync(location)
}

/** `location` is the path or the URL of a build directory or its manifest. */
export async function runInspect(location: string, options: InspectOptions): Promise<void> {
  if (!isUrl(location)) return printInspection(resolveBuildDirectory(location), options)
  const { withMirror } = await import("./mirror.ts")
  await withMirror(location, (mirror) => printInspection(mirror.directory, options, mirror))
}
