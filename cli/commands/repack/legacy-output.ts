// Creates the manifest of a build in format 3 or 4. See docs/formats-2-4.md.
import { createHash } from "node:crypto"
import { createReadStream } from "node:fs"
import { join } from "node:path"
import type { LegacyManifest } from "../../../js/format/legacy-manifest.ts"
import type { Bounds } from "../../../js/format/manifest.ts"
import type { LegacyOutputReport } from "../../native/protocol.ts"
import { sumLevels } from "../common/report.ts"

const BUILD_ID_LENGTH = 8

/** Viewers append the id to each file's URL to bypass stale caches, so it is a hash of the content. */
async function computeBuildId(paths: string[]): Promise<string> {
  const hash = createHash("sha256")
  for (const path of paths) for await (const chunk of createReadStream(path)) hash.update(chunk)
  return hash.digest("hex").slice(0, BUILD_ID_LENGTH)
}

/** Returns the bits needed for a grid coordinate along the longest axis of `bounds`. */
function countPositionBits({ min, max }: Bounds, gridStep: number): number {
  const extent = Math.max(...max.map((value, axis) => value - min[axis]))
  return Math.round(extent / gridStep).toString(2).length
}

/** Describes the level files that the native tool has written to `directory`. */
export async function createLegacyManifest(
  directory: string,
  { format, positionGrid, recordGrid, boundingSphere, roots, totals }: LegacyOutputReport,
  bounds: Bounds,
  modelName: string | undefined,
): Promise<LegacyManifest> {
  const levels = totals.levels.map(({ bytes }, level) => ({ file: `level-${level}.bin`, byteLength: bytes }))
  return {
    format,
    name: modelName,
    build: await computeBuildId(levels.map(({ file }) => join(directory, file))),
    floatsPerVertex: 8,
    recordWords: 32,
    vertexBytes: 20,
    quantisation: { ...positionGrid, positionBits: countPositionBits(bounds, positionGrid.step) },
    ...(format === 4 && { wireRecordWords: 17, recordGrid }),
    clusterCount: sumLevels(totals.levels, "clusters"),
    pageCount: sumLevels(totals.levels, "pages"),
    levels,
    roots,
    ...totals.maxima,
    bounds: [...boundingSphere.center, boundingSphere.radius],
    triangles: totals.sourceTriangleCount,
  }
}
