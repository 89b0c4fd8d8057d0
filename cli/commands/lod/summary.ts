// What `theia lod` reports about each tile. The summaries' field names are those of the `--json` output.
import type { Bounds, Point } from "../../../js/format/manifest.ts"
import type { Distances, LodChain, LodLevel } from "../../native/protocol.ts"
import { formatCount, formatLength, formatPercent, formatTable } from "../../support/text-format.ts"
import { DISTANCE_COLUMNS } from "../common/report.ts"
import { formatLevelFileName } from "./file-names.ts"
import type { LodOptions } from "./options.ts"

export interface LevelSummary {
  file: string
  target: number
  reported: number
  measured: Distances
  /** The largest measured distance of this level or a finer one, plus any displacement by compression. */
  geometricError: number
  /** The distance from which `geometricError` projects to no more than --screen-error. */
  adequateFrom: number
  triangles: number
  bytes: number
  /** The fraction of the border's vertices that remain, or null for a tile without a border. */
  borderKept: number | null
  /** The size of the level's own texture, if it is baked. */
  bakedTexture?: [width: number, height: number]
  /** Explains why the level misses its target. It completes a sentence that starts with "Level N". */
  note?: string
}

export interface TileSummary {
  source: string
  triangles: number
  droppedTriangles: number
  borderVertices: number
  bounds: Bounds
  levels: LevelSummary[]
}

/** Below this fraction of the extent, rounding in meshoptimizer's float32 quadrics is mistaken for error. */
const MIN_RELATIVE_ERROR = 1 / 5000

const NOT_BAKED_REASONS = {
  unsupported:
    "It is not baked, because that requires UVs within the image, and opaque materials that have a color map, no other map, and no other differences",
  finestLevel: "It is not baked, so that close views show the source's own texels",
  insufficientGain: "It is not baked, because that would not halve its triangles within the target error",
  textureTooLarge:
    "It is not baked, because its texture would exceed 8192 texels on a side. Split the model into smaller tiles",
}

function createNote(level: LodLevel, extent: number, { lockBorder, keepUvs }: LodOptions): string | undefined {
  const { targetError, reportedError, measured, positionCount, bakeStatus } = level
  const formatVertexFraction = (count: number) => `${Math.round((100 * count) / positionCount)}% of its vertices`
  if (targetError === 0) return undefined
  if (lockBorder && level.borderPositionCount > positionCount / 2)
    return `is limited by its locked border, which has ${formatVertexFraction(level.borderPositionCount)}. --no-lock-border unlocks it`
  if (bakeStatus !== "notNeeded" && bakeStatus !== "baked") {
    const reason = keepUvs ? "Without --keep-uvs it may be baked" : NOT_BAKED_REASONS[bakeStatus]
    return `is limited by UV or material seams, which have ${formatVertexFraction(level.seamPositionCount)}. ${reason}`
  }
  if (measured.max > 3 * targetError)
    return `deviates by ${(measured.max / targetError).toFixed(1)} times its target error, where a thin or sharp feature was lost`
  if (targetError < extent * MIN_RELATIVE_ERROR && measured.max < targetError / 10)
    return "keeps more triangles than its target error needs, because that error is below the simplifier's precision on a tile of this size. Split it into smaller tiles"
  if (reportedError < targetError / 2)
    return "stays well below its target error, because any further collapse would exceed it or tear the surface"
  return undefined
}

/** The caller sets each level's `bytes`. `maxDisplacement` is the largest distance that compression moves a vertex. */
export function summarizeTile(
  sourcePath: string,
  tileName: string,
  chain: LodChain,
  maxDisplacement: number,
  options: LodOptions,
): TileSummary {
  const { origin, localBounds, borderPositionCount } = chain
  const halfFovRadians = (options.fov * Math.PI) / 360
  const distancePerError = options.screenHeight / (2 * Math.tan(halfFovRadians) * options.screenError)
  const extent = Math.max(...localBounds.max.map((max, axis) => max - localBounds.min[axis]))
  let geometricError = 0
  const levels = chain.levels.map((level, i) => {
    geometricError = Math.max(geometricError, level.measured.max + maxDisplacement)
    return {
      file: formatLevelFileName(tileName, i),
      target: level.targetError,
      reported: level.reportedError,
      measured: level.measured,
      geometricError,
      adequateFrom: geometricError * distancePerError,
      triangles: level.triangleCount,
      bytes: 0,
      borderKept: borderPositionCount > 0 ? level.borderPositionCount / borderPositionCount : null,
      bakedTexture: level.bakedTextureSize,
      note: createNote(level, extent, options),
    }
  })
  const addOrigin = (point: Point) => point.map((value, axis) => value + origin[axis]) as Point
  return {
    source: sourcePath,
    triangles: chain.triangleCount,
    droppedTriangles: chain.droppedTriangleCount,
    borderVertices: borderPositionCount,
    bounds: { min: addOrigin(localBounds.min), max: addOrigin(localBounds.max) },
    levels,
  }
}

function formatLevelRow(level: LevelSummary, levelIndex: number): string[] {
  const distances = DISTANCE_COLUMNS.map((column) => level.measured[column])
  return [
    String(levelIndex),
    ...[level.target, level.reported, ...distances, level.adequateFrom].map(formatLength),
    formatCount(level.triangles),
    formatCount(level.bytes),
    level.borderKept === null ? "none" : formatPercent(level.borderKept),
  ]
}

export function formatTileSummary({ source, triangles, droppedTriangles, levels }: TileSummary): string {
  let title = `${source}: ${formatCount(triangles)} triangles`
  if (droppedTriangles > 0)
    title += `, after dropping ${formatCount(droppedTriangles)} with zero area or a non-finite position`
  const header = ["level", "target", "reported", ...DISTANCE_COLUMNS, "adequate from", "triangles", "bytes", "border"]
  const lines = [title, formatTable([header, ...levels.map(formatLevelRow)])]
  for (const [i, { bakedTexture, note }] of levels.entries()) {
    if (bakedTexture) lines.push(`Level ${i} is baked: it has new UVs, and a texture of ${bakedTexture.join(" by ")}`)
    if (note) lines.push(`Level ${i} ${note}`)
  }
  return lines.join("\n")
}
