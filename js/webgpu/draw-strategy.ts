import type { Material } from "three"
import type { ViewDrawState } from "../instancing/instance-view.ts"
import type { GpuBuffers } from "../render/gpu-buffers.ts"
import type { DrawProxy } from "./draw-proxy.ts"

/** Draws one `InstanceView`, whose instances either the CPU or the compute passes select. */
export interface DrawStrategy extends ViewDrawState {
  readonly buffers: GpuBuffers
  /** The renderer checks for instance colors only once for each proxy, so a change requires a new strategy. */
  readonly hasColors: boolean
  /** Updates the GPU data, and must precede each `draw`. Returns false if the cuts exceed the device's limits. */
  prepare(): boolean
  /** Calls `drawProxy` for each draw of the triangles that have `materialIndex`, or of all if it is undefined. */
  draw(material: Material, materialIndex: number | undefined, drawProxy: (proxy: DrawProxy) => void): void
}

/** Each LOD index has two batches, as in wasm/instancing/instance_view.h. */
export function getBatchIndex(lodIndex: number, isMirrored: boolean): number {
  return 2 * lodIndex + (isMirrored ? 1 : 0)
}

export function getBatchLodIndex(batchIndex: number): number {
  return batchIndex >> 1
}

export function isMirroredBatch(batchIndex: number): boolean {
  return batchIndex % 2 === 1
}
