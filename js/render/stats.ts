import type { CoreStats } from "../bindings/core-stats.ts"
import type { DrawMode, Settings } from "../streaming/options.ts"
import type { RenderAsset } from "./render-asset.ts"

export type { NetworkStats } from "../bindings/core-stats.ts"

export interface Stats extends CoreStats {
  /** The triangle count of the finest level. */
  totalTriangles: number
  /** The GPU memory of the mesh's buffers and textures. */
  memoryBytes: number
  slots: number
  pixelError: number
  detailCap: number
  /** The mode in use, which is "compact" if the renderer does not support "ranges". */
  drawMode: DrawMode
  cullMode: "refine" | "hide"
  multiDrawExtension: boolean
  decodeWorkers: number
}

/** @internal Adds the values that the core does not track to `coreStats`. */
export function createStats(
  settings: Settings,
  { asset, gpuArena, materialSet }: RenderAsset,
  coreStats: CoreStats,
): Stats {
  return {
    ...coreStats,
    totalTriangles: asset.manifest.triangles,
    memoryBytes: gpuArena.gpuBufferBytes + materialSet.textureBytes,
    slots: asset.slots,
    pixelError: settings.pixelError,
    detailCap: settings.detailCap,
    errorScale: settings.errorScale,
    drawMode: gpuArena.buffers?.rangeDrawer ? "ranges" : "compact",
    cullMode: settings.cullMode,
    multiDrawExtension: gpuArena.supportsMultiDraw,
    decodeWorkers: asset.decoder.workers,
  }
}
