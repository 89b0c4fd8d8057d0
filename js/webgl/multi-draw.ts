import type { Core, ViewHandle } from "../bindings/core.ts"
import { RANGE_INDICES_PER_VERTEX } from "../bindings/layout.ts"
import type { RangeDrawer } from "../render/gpu-buffers.ts"
import type { WebGLIndexBuffer } from "./index-buffer.ts"
import type { WebGLVertexStreams } from "./vertex-streams.ts"

/** Implements the draw mode "ranges" with `WEBGL_multi_draw`. */
export class WebGLRangeDrawer implements RangeDrawer {
  readonly indexBuffer: WebGLIndexBuffer
  readonly #gl: WebGL2RenderingContext
  readonly #multiDraw: WEBGL_multi_draw
  readonly #vertexStreams: WebGLVertexStreams

  constructor(
    gl: WebGL2RenderingContext,
    multiDraw: WEBGL_multi_draw,
    vertexStreams: WebGLVertexStreams,
    indexBuffer: WebGLIndexBuffer,
  ) {
    this.#gl = gl
    this.#multiDraw = multiDraw
    this.#vertexStreams = vertexStreams
    this.indexBuffer = indexBuffer
  }

  prepareRanges(core: Core, viewHandle: ViewHandle): Int32Array {
    const capacity = this.#vertexStreams.capacity * RANGE_INDICES_PER_VERTEX
    if (this.indexBuffer.capacity !== capacity) this.indexBuffer.reallocate(capacity)
    core.takePageIndices(viewHandle, this.#uploadPageIndices)
    return new Int32Array(core.viewDrawRanges(viewHandle))
  }

  /** `ranges` holds the end of each material's ranges, then each range's index count, then each range's byte offset. */
  drawRanges(ranges: Int32Array, materialCount: number, materialIndex: number | undefined): void {
    const gl = this.#gl
    const rangeCount = ranges[materialCount - 1]
    const firstRange = materialIndex ? ranges[materialIndex - 1] : 0
    const endRange = materialIndex === undefined ? rangeCount : ranges[materialIndex]
    if (endRange === firstRange) return
    const firstCountIndex = materialCount + firstRange
    const firstOffsetIndex = firstCountIndex + rangeCount
    this.#multiDraw.multiDrawElementsWEBGL(
      gl.TRIANGLES,
      ranges,
      firstCountIndex,
      gl.UNSIGNED_INT,
      ranges,
      firstOffsetIndex,
      endRange - firstRange,
    )
  }

  readonly #uploadPageIndices = (targetIndex: number, indices: Uint32Array): void => {
    this.indexBuffer.writeRange(targetIndex, indices, 0, indices.length)
  }
}
