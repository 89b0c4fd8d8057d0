import { FIRST_DEDICATED_LOD } from "../bindings/layout.ts"
import type { Stats } from "../render/stats.ts"
import type { InstanceViewSet } from "./instance-view-set.ts"
import type { InstancedStats } from "./settings.ts"

/** The counts of a cut that are multiplied by the number of instances in its batch. */
const PER_INSTANCE_COUNTS = [
  "drawnClusters",
  "drawnTriangles",
  "culledClusters",
  "backfaceCulled",
  "occlusionCulled",
] as const

/** The counts of a cut that are added once for each batch. */
const PER_BATCH_COUNTS = ["indexRebuilds", "occlusionRebuilds", "drawRanges"] as const

/** Adds the counts of the main view's batches to `assetStats`, which must have been read without a view. */
export function addInstanceStats(assetStats: Stats, { asset, mesh, mainView }: InstanceViewSet): InstancedStats {
  const stats = { ...assetStats, drawnInstances: 0, ownCuts: 0, batches: 0 }
  stats.totalTriangles *= Math.min(mesh.count, mesh.instanceMatrix.count)
  if (!mainView) return stats
  const draws = mainView.drawState?.getReportedDraws() ?? mainView.listDraws()
  for (const { lodIndex, instanceCount } of draws) {
    const cutStats = asset.core.getStats(asset.handle, mainView.cuts[lodIndex]?.handle)
    for (const name of PER_INSTANCE_COUNTS) stats[name] += cutStats[name] * instanceCount
    for (const name of PER_BATCH_COUNTS) stats[name] += cutStats[name]
    for (const [level, clusterCount] of cutStats.perLevel.entries())
      stats.perLevel[level] = (stats.perLevel[level] ?? 0) + clusterCount * instanceCount
    stats.drawnInstances += instanceCount
    if (lodIndex >= FIRST_DEDICATED_LOD) stats.ownCuts++
    stats.batches++
  }
  return stats
}
