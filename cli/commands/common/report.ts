// The totals of a build that the native tool has written or inspected, for its manifest and for printing.
import { CURRENT_FORMAT, type Manifest } from "../../../js/format/manifest.ts"
import type { LevelTotals, NativeBuildReport } from "../../native/protocol.ts"
import { formatFileName } from "../../support/build-directory.ts"
import { formatCount, formatLength, formatTable } from "../../support/text-format.ts"

/** The field names are public: `--json` prints them. */
export interface BuildReport extends Pick<Manifest, "head" | "triangles" | "bytes" | "origin" | "bounds" | "colours"> {
  rootTriangles: number
  droppedTriangles: number
  /** The step of the position grid, in source units. */
  gridStep: number
  /** The largest distance that quantization moved a vertex, in source units. */
  displacement: number
  /** The finest level is first. */
  levels: LevelTotals[]
}

const LEVEL_COLUMNS = ["pages", "clusters", "triangles", "bytes"] as const

/** The members of `Distances`, in the order that tables show them. */
export const DISTANCE_COLUMNS = ["mean", "p50", "p95", "max"] as const

export function createBuildReport(report: NativeBuildReport): BuildReport {
  const { levels } = report
  return {
    head: formatFileName(report.headHash),
    triangles: (levels[0]?.triangles ?? 0) + report.carriedTriangleCount,
    rootTriangles: levels.findLast((level) => level.triangles > 0)?.triangles ?? 0,
    droppedTriangles: report.droppedTriangleCount,
    bytes: report.bytes,
    gridStep: report.gridStep,
    displacement: report.displacement,
    colours: report.hasColors ? true : undefined,
    origin: report.origin,
    bounds: report.bounds,
    levels,
  }
}

/** Returns a manifest with the fields that the binary files determine. */
export function createManifest({ head, triangles, bytes, origin, bounds, colours }: BuildReport): Manifest {
  return { format: CURRENT_FORMAT, head, triangles, bytes, origin, bounds, colours }
}

export function sumLevels(levels: LevelTotals[], column: keyof LevelTotals): number {
  return levels.reduce((sum, level) => sum + level[column], 0)
}

/** Formats a row for each level, the totals, and a summary line. */
export function formatBuildReport({ levels, bytes, triangles, gridStep }: BuildReport): string {
  const rows = [["level", ...LEVEL_COLUMNS]]
  for (const [i, level] of levels.entries())
    rows.push([String(i), ...LEVEL_COLUMNS.map((column) => formatCount(level[column]))])
  const directoryBytes = bytes - sumLevels(levels, "bytes")
  if (directoryBytes > 0) rows.push(["directory", "", "", "", formatCount(directoryBytes)])
  const totals = LEVEL_COLUMNS.map((column) => (column === "bytes" ? bytes : sumLevels(levels, column)))
  rows.push(["total", ...totals.map(formatCount)])
  const summary = `${formatCount(triangles)} triangles, ${(bytes / triangles).toFixed(2)} bytes each, on a grid of ${formatLength(gridStep)} units`
  return `${formatTable(rows)}\n\n${summary}`
}
