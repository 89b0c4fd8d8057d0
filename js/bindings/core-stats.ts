// Converts the core's `Stats` to the public names of `mesh.stats`.
import type { NetworkStats } from "../net/network-counters.ts"
import * as layout from "./layout.ts"
import { type Address, MemoryView } from "./memory-view.ts"

export type { NetworkStats }

/** The statistics that the core keeps. */
export interface CoreStats {
  drawnClusters: number
  drawnTriangles: number
  /** Clusters of the cut that are outside the frustum. */
  culledClusters: number
  /** Clusters of the cut that face away from the camera. */
  backfaceCulled: number
  /** Groups that stay closed because they are occluded, plus occluded clusters that are not drawn. */
  occlusionCulled: number
  indexRebuilds: number
  /** How many times the occlusion buffer has been rendered. */
  occlusionRebuilds: number
  /** The contiguous triangle ranges of the cut. In the draw mode "ranges", each is one draw. */
  drawRanges: number
  residentPages: number
  /** Pages that the views select, whether or not they fit the budget. */
  wantedPages: number
  /** Selected pages that do not fit `slots` or the memory budget. */
  dropped: number
  /** The factor by which the cut's error exceeds `pixelError` because of `slots` or the memory budget. */
  errorScale: number
  /** Pages that have been downloaded but not yet decoded. */
  decoding: number
  /** Decoded pages that are waiting to be uploaded to the GPU. */
  landingQueue: number
  network: NetworkStats
  /** The number of drawn clusters of each level, from the finest level to the coarsest that has any. */
  perLevel: number[]
}

/** @internal */
export function readStats(memory: MemoryView, address: Address): CoreStats {
  const getCount = (field: layout.Field<"uint32">): number => memory.getUint32(address, field)
  const firstLevel = (address + layout.STATS_LEVEL_CLUSTER_COUNTS) >>> 2
  const perLevel = [...memory.uint32.subarray(firstLevel, firstLevel + layout.MAX_LEVELS)]
  while (perLevel.at(-1) === 0) perLevel.pop()
  return {
    drawnClusters: getCount(layout.STATS_DRAWN_CLUSTER_COUNT),
    drawnTriangles: getCount(layout.STATS_DRAWN_TRIANGLE_COUNT),
    culledClusters: getCount(layout.STATS_FRUSTUM_CULLED_COUNT),
    backfaceCulled: getCount(layout.STATS_BACKFACE_CULLED_COUNT),
    occlusionCulled: getCount(layout.STATS_OCCLUSION_CULLED_COUNT),
    indexRebuilds: getCount(layout.STATS_INDEX_REBUILD_COUNT),
    occlusionRebuilds: getCount(layout.STATS_OCCLUSION_REBUILD_COUNT),
    drawRanges: getCount(layout.STATS_DRAW_RANGE_COUNT),
    residentPages: getCount(layout.STATS_RESIDENT_PAGE_COUNT),
    wantedPages: getCount(layout.STATS_CANDIDATE_PAGE_COUNT),
    dropped: getCount(layout.STATS_REJECTED_PAGE_COUNT),
    errorScale: memory.getFloat32(address, layout.STATS_ERROR_SCALE),
    decoding: getCount(layout.STATS_DECODING_PAGE_COUNT),
    landingQueue: getCount(layout.STATS_UPLOAD_QUEUE_LENGTH),
    network: {
      queued: getCount(layout.STATS_QUEUED_COUNT),
      inFlight: getCount(layout.STATS_IN_FLIGHT_COUNT),
      completed: getCount(layout.STATS_COMPLETED_COUNT),
      requests: getCount(layout.STATS_REQUEST_COUNT),
      aborted: getCount(layout.STATS_ABORTED_COUNT),
      failures: getCount(layout.STATS_FAILURE_COUNT),
      bytes: memory.getFloat64(address, layout.STATS_RECEIVED_BYTES),
    },
    perLevel,
  }
}

/** @internal Returns statistics in which every value is zero, for a mesh that has been disposed of. */
export function createEmptyStats(): CoreStats {
  return readStats(new MemoryView(new ArrayBuffer(layout.STATS_BYTES)), 0)
}
