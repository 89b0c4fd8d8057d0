// What the inspections of format 5 and of formats 2 to 4 have in common.
import type { InputOptions } from "../../input/import-context.ts"
import type { GeometryScan } from "../../native/protocol.ts"
import { formatCount, formatTable } from "../../support/text-format.ts"

export interface InspectOptions extends InputOptions {
  /** The paths of the source files to measure the build against. */
  measure?: string[]
  json?: boolean
  scan: boolean
  threads?: number
}

export interface InspectionResult {
  /** The output for `--json`. */
  json: object
  /** The text that precedes the verdict. It ends with a newline. */
  text: string
  /** The lines that follow the verdict. */
  notes?: string[]
}

const DEFECT_COLUMNS = ["degenerate", "inverted", "folded"] as const

/** Returns an empty string without a scan. */
export function formatScan(scan: GeometryScan | undefined): string {
  if (!scan) return ""
  const rows = scan.levels.map((level, i) => [String(i), ...DEFECT_COLUMNS.map((column) => formatCount(level[column]))])
  return `\n${formatTable([["level", ...DEFECT_COLUMNS], ...rows])}\n\n${formatCount(scan.openEdges)} open edges at level 0\n`
}

/** Only a hierarchy that was built in format 2, 3 or 4 can have cracked groups. Returns an empty string for none. */
export function formatCrackedGroups(count = 0): string {
  return count > 0 ? `Groups that change their border, which only a new build repairs: ${formatCount(count)}\n` : ""
}
