// Inspects a build in format 2, 3 or 4, by repacking it to a temporary format 5 build and inspecting that.
import { getLegacyBuildBytes, type LegacyManifest } from "../../../js/format/legacy-manifest.ts"
import { CURRENT_FORMAT } from "../../../js/format/manifest.ts"
import { runNativeCommand } from "../../native/native-tool.ts"
import type { LegacySourceReport } from "../../native/protocol.ts"
import { parseFileHash } from "../../support/build-directory.ts"
import { createInterruptSignal } from "../../support/signals.ts"
import { createSystemTempDirectory } from "../../support/temp-directory.ts"
import { formatBuildReport } from "../common/report.ts"
import { listRepairs } from "../repack/legacy-source.ts"
import { rewriteBuild } from "../repack/rewrite.ts"
import { formatCrackedGroups, formatScan, type InspectionResult, type InspectOptions } from "./inspection.ts"

export async function inspectLegacyBuild(
  directory: string,
  manifest: LegacyManifest,
  options: InspectOptions,
): Promise<InspectionResult> {
  if (options.measure)
    throw new Error(`--measure requires format ${CURRENT_FORMAT}, got ${manifest.format}. Run "theia repack" first`)
  const threadCount = options.threads
  const signal = createInterruptSignal()
  using repackDirectory = createSystemTempDirectory()
  const rewritten = await rewriteBuild(directory, manifest, repackDirectory.path, {
    format: CURRENT_FORMAT,
    threadCount,
    signal,
  })
  const { report } = rewritten
  const buildFields = { buildDirectory: repackDirectory.path, headHash: parseFileHash(report.head) }
  const { scan, crackedGroupCount } = await runNativeCommand(
    "inspect",
    { ...buildFields, scan: options.scan, threadCount, allowCracks: true },
    { callbacks: {}, signal },
  )

  const legacySource = rewritten.legacySource as LegacySourceReport
  const { levels, sourceTriangleCount, rootTriangleCount } = legacySource.totals
  // The repack may have added a root level, which the source does not have.
  scan?.levels.splice(levels.length)
  const totals = {
    triangles: sourceTriangleCount,
    rootTriangles: rootTriangleCount,
    bytes: getLegacyBuildBytes(manifest),
    origin: report.origin,
    bounds: report.bounds,
    gridStep: report.gridStep,
    levels,
  }
  const repairs = listRepairs(manifest, legacySource)
  return {
    json: { format: manifest.format, ...totals, scan, repairs, crackedGroups: crackedGroupCount },
    text: `${formatBuildReport({ ...report, ...totals })}\n${formatScan(scan)}${formatCrackedGroups(crackedGroupCount)}`,
    notes: [
      `The build is in format ${manifest.format}. "theia repack" would repair:`,
      ...repairs.map((repair) => `  - ${repair}`),
    ],
  }
}
