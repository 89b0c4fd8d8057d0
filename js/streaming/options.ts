// The public options of a mesh, and their defaults.
import type { Material } from "three"
import type { PoolClient } from "../net/fetch-pool.ts"
import type { Fetch } from "../net/http-client.ts"
import type { StreamContext } from "./context.ts"
import type { PageDecoder } from "./page-decoder.ts"

/** 0 draws the mesh's material, 1 draws one color for each cluster, and 2 draws one color for each level. */
export type DebugColour = 0 | 1 | 2

/** "compact" uploads one index buffer for each cut. "ranges" draws a cut as ranges of resident index data. */
export type DrawMode = "compact" | "ranges"

export interface OcclusionOptions {
  /** The side of one cell of the occlusion buffer, in pixels. By default, the buffer's longer side has 160 cells. */
  scale?: number
  /** The side, in cells, of the tiles against which bounding boxes are tested. */
  cell?: number
  /** Whether to rasterize the occlusion buffer in every frame. */
  sync?: boolean
}

export interface SchedulerOptions {
  /** The maximum number of requests in flight, including those of the context's other meshes. `pool` overrides it. */
  concurrency?: number
  /** Pages that are at most this many bytes apart are fetched in one request. */
  coalesceGap?: number
  /** The maximum size, in bytes, of a request for several pages. */
  maxBatchBytes?: number
  /** A request is aborted after none of its pages has been required for this long. */
  graceMs?: number
  /** A request is not aborted once this fraction of its bytes has arrived. */
  abortBelow?: number
  /** The delay, in sixtieths of a second, before a page that did not fit in memory is fetched again. */
  cooldownFrames?: number
  /** Whether the priorities given to `pool` are error reduction per byte, instead of values from 0 to 1. */
  valuePerByte?: boolean
}

/** The options that are also fields of the mesh. A change takes effect in the next frame. */
export interface Settings {
  /** The maximum screen-space error of the cut, in device pixels. */
  pixelError: number
  /** The number of finest levels that are neither drawn nor fetched. Each level halves the triangle count. */
  detailCap: number
  /** Whether each render selects a cut for its camera. If false, only `update` does. */
  autoUpdate: boolean
  /** Whether to keep the current cut, so that it can be inspected from another position. */
  frozen: boolean
  debugColour: DebugColour
  /** Whether a shortage of `slots` reduces detail uniformly. If false, the earliest pages keep their slots. */
  budget: boolean
  /** The cut's error as a multiple of `pixelError`. It is computed if `budget` is true, and an input otherwise. */
  errorScale: number
  /** The time for which a page that is no longer required is protected from eviction. */
  protectMs: number
  /** The additional priority of the screen's center over its edges when pages compete for memory. */
  centreBias: number
  /** Whether to cull back-facing clusters. It applies only to materials that draw only front faces. */
  backfaceCull: boolean
  /** The angle past edge-on, in radians, at which a cluster counts as back-facing. */
  backfaceMargin: number
  /** Whether occluded regions stay coarse. Only opaque materials occlude. */
  occlusionCull: boolean
  /** "hide" also culls occluded clusters. It rasterizes the occlusion buffer in every frame with camera motion. */
  cullMode: "refine" | "hide"
  /** The fraction of its distance by which a bounding box is moved toward the camera for the occlusion test. */
  occlusionBias: number
  /** The number of frames with camera motion between occlusion buffer updates. Fast motion causes an earlier one. */
  occlusionInterval: number
  occlusion: OcclusionOptions
  /** The time that one frame may spend on uploads to the GPU, for all meshes of the context together. */
  landingBudgetMs: number
}

export interface ClusteredMeshOptions extends Partial<Settings> {
  /** The default is the build's material, or an array if the build has several. */
  material?: Material | Material[]
  /** The maximum number of resident pages. */
  slots?: number
  /** Sets the memory budget of the mesh's context, in bytes. */
  memoryBudget?: number
  /** The default is `StreamContext.shared`. */
  context?: StreamContext
  /** With "ranges", a new cut uploads no indices. It requires `WEBGL_multi_draw`, and falls back to "compact". */
  drawMode?: DrawMode
  scheduler?: SchedulerOptions
  /** The minimum number of decode workers in the context. With 0, this mesh's pages are decoded on the main thread. */
  decodeWorkers?: number
  /** Replaces the context's decoder for this mesh. The caller disposes it. */
  decoder?: PageDecoder
  /** A fetch pool, or a client of one, that decides when page requests start. */
  pool?: PoolClient | { client(): PoolClient }
  /** Replaces the global `fetch` for every request. */
  fetch?: Fetch
  /** Aborts the load. It has no effect after the load has resolved. */
  signal?: AbortSignal
}

/** @internal */
export const DEFAULT_SETTINGS: Settings = {
  pixelError: 1.5,
  detailCap: 0,
  autoUpdate: true,
  frozen: false,
  debugColour: 0,
  budget: true,
  errorScale: 1,
  protectMs: 0,
  centreBias: 0,
  backfaceCull: true,
  backfaceMargin: 0,
  occlusionCull: true,
  cullMode: "refine",
  occlusionBias: 0,
  occlusionInterval: 4,
  occlusion: {},
  landingBudgetMs: 3,
}

/** @internal Copies the settings that are defined in `source`. `target` gets its own copy of `occlusion`. */
export function copySettings(target: Partial<Settings>, source: Partial<Settings>): void {
  for (const name of Object.keys(DEFAULT_SETTINGS) as (keyof Settings)[]) {
    const value = source[name]
    if (value !== undefined) Object.assign(target, { [name]: value })
  }
  target.occlusion = { ...target.occlusion }
}

/** @internal Returns the target error in pixels, excluding any increase caused by the memory budget or by `slots`. */
export function getTargetPixelError(settings: Settings): number {
  return settings.pixelError * (settings.budget ? 1 : settings.errorScale)
}
