// Describes a build in format 2, 3 or 4 to the native tool, and interprets what the tool found in it.
import { statSync } from "node:fs"
import { join } from "node:path"
import { getLegacyFormat, type LegacyManifest } from "../../../js/format/legacy-manifest.ts"
import type { LegacySourceFields, LegacySourceReport, LegacyTotals } from "../../native/protocol.ts"
import { MANIFEST_NAME } from "../../support/build-directory.ts"
import { formatCount } from "../../support/text-format.ts"
import { sumLevels } from "../common/report.ts"

function checkLevelFile(path: string, expectedBytes: number): void {
  const size = statSync(path, { throwIfNoEntry: false })?.size
  if (size === expectedBytes) return
  const problem = size === undefined ? "is missing" : `has ${size} bytes, but the manifest declares ${expectedBytes}`
  throw new Error(`${path} ${problem}. Copy or build it again`)
}

export function getLegacySourceFields(directory: string, manifest: LegacyManifest): LegacySourceFields {
  for (const { file, byteLength } of manifest.levels) checkLevelFile(join(directory, file), byteLength)
  const { positionGrid, recordGrid } = getLegacyFormat(manifest)
  const [x, y, z, radius] = manifest.bounds
  // Members are copied by name, because a manifest may have others that the tool would reject.
  return {
    format: manifest.format,
    positionGrid: { origin: positionGrid.origin, step: positionGrid.step },
    recordGrid: { origin: recordGrid.origin, step: recordGrid.step },
    boundingSphere: { center: [x, y, z], radius },
    pageCount: manifest.pageCount,
    maxPageClusters: manifest.maxPageClusters,
    levels: manifest.levels.map(({ file }) => ({ path: join(directory, file) })),
    roots: manifest.roots.map(({ id, level, offset, length }) => ({ id, level, offset, length })),
  }
}

/** Throws if a count in the manifest differs from the pages, or a maximum in it is too low. */
export function checkLegacyCounts(directory: string, manifest: LegacyManifest, totals: LegacyTotals): void {
  const createError = (field: keyof LegacyManifest, actual: number) =>
    new Error(
      `${join(directory, MANIFEST_NAME)} declares ${field} as ${manifest[field]}, but the pages have ${actual}. Build the mesh again`,
    )
  const counts = {
    clusterCount: sumLevels(totals.levels, "clusters"),
    pageCount: sumLevels(totals.levels, "pages"),
    triangles: totals.sourceTriangleCount,
  }
  for (const [field, actual] of Object.entries(counts) as [keyof typeof counts, number][])
    if (manifest[field] !== actual) throw createError(field, actual)
  for (const [field, actual] of Object.entries(totals.maxima) as [keyof typeof totals.maxima, number][])
    if ((manifest[field] ?? actual) < actual) throw createError(field, actual)
}

/** Describes the defects that a conversion to format 5 repairs. */
export function listRepairs({ roots }: LegacyManifest, report: LegacySourceReport): string[] {
  const defects = [
    { count: report.unnestedSphereCount, description: "spheres that stick out of their parent's" },
    { count: report.saturatedSphereCount, description: "spheres too large for format 4" },
    { count: report.unnestedErrorCount, description: "errors larger than their parent's" },
    { count: roots.length > 1 ? roots.length : 0, description: "root pages, which go under one root" },
  ]
  return [
    "the lack of a directory, for which each level costs a round trip",
    ...defects
      .filter(({ count }) => count > 0)
      .map(({ count, description }) => `${description}: ${formatCount(count)}`),
  ]
}
