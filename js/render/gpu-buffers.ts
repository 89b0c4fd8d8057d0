// The GPU resources that a `RendererAdapter` creates for one asset.
import type { BufferAttribute } from "three"
import type { Core, UploadBatch, VertexAttribute, ViewHandle } from "../bindings/core.ts"

export type { UploadBatch, VertexAttribute }

/** A resource that is counted in the `bytes` of a `GpuBuffers`, and is disposed with it at the latest. */
export interface GpuResource {
  readonly bytes: number
  dispose(): void
}

export interface GpuIndexBuffer {
  /** The geometry's index. `write` may replace it. */
  readonly attribute: BufferAttribute
  /** Replaces the contents with `indexCount` elements of `indices`, starting at `firstIndex`. */
  write(indices: Uint32Array, firstIndex: number, indexCount: number): void
  dispose(): void
}

/** Implements the draw mode "ranges": the indices of resident pages stay on the GPU, and a cut is a list of ranges. */
export interface RangeDrawer {
  readonly indexBuffer: GpuIndexBuffer
  /** Uploads the missing indices of a view's pages, and returns a copy of the view's draw ranges. */
  prepareRanges(core: Core, viewHandle: ViewHandle): Int32Array
  /**
   * Draws the ranges of one material, or of all if `materialIndex` is undefined. It must directly follow the renderer's
   * own draw of the mesh, which draws zero indices and leaves the program and the vertex array bound.
   */
  drawRanges(ranges: Int32Array, materialCount: number, materialIndex: number | undefined): void
}

/** An asset's vertex arena on one GPU. */
export interface GpuBuffers {
  /** GPU memory, including that of `resources`. */
  readonly bytes: number
  /** Main memory, for a renderer that requires a copy of each buffer. */
  readonly cpuBytes: number
  /** Geometries share this object itself, so that `upload` can replace an attribute in it. */
  readonly attributes: Record<string, BufferAttribute>
  /** The index buffers and instance buffers. Each adds itself, and removes itself when it is disposed. */
  readonly resources: Set<GpuResource>
  readonly supportsMultiDraw: boolean
  /** Defined if the draw mode "ranges" was requested and the renderer supports it. */
  readonly rangeDrawer: RangeDrawer | undefined
  upload(batch: UploadBatch): void
  /** `readIndices` returns the current contents, for an implementation that keeps no copy in main memory. */
  createIndexBuffer(readIndices: () => Uint32Array): GpuIndexBuffer
  /** Also disposes `resources`. */
  dispose(): void
}
