import { COMPONENT_FLOAT32, COMPONENT_SNORM10, COMPONENT_UNORM16 } from "../bindings/layout.ts"
import type { GpuBuffers, GpuIndexBuffer, GpuResource, UploadBatch, VertexAttribute } from "../render/gpu-buffers.ts"
import type { DrawMode } from "../streaming/options.ts"
import { WebGLIndexBuffer } from "./index-buffer.ts"
import { WebGLRangeDrawer } from "./multi-draw.ts"
import { createBufferAttribute, defineLazyArray, type WebGLAttribute } from "./three-internals.ts"
import { WebGLVertexStreams } from "./vertex-streams.ts"

function createVertexAttribute(gl: WebGL2RenderingContext, attribute: VertexAttribute): WebGLAttribute {
  const { name, componentType, componentCount } = attribute
  switch (componentType) {
    case COMPONENT_FLOAT32:
      return createBufferAttribute(gl, gl.FLOAT, componentCount, 4)
    case COMPONENT_UNORM16:
      return createBufferAttribute(gl, gl.UNSIGNED_SHORT, componentCount, 2)
    case COMPONENT_SNORM10:
      // WebGL requires four components for this type. With 1 byte each, three.js computes the stride of 4 bytes.
      return createBufferAttribute(gl, gl.INT_2_10_10_10_REV, 4, 1)
    default:
      throw new Error(`Theia: the vertex attribute "${name}" has the unknown component type ${componentType}.`)
  }
}

/** An asset's vertex arena as WebGL buffers, with no copy in main memory. */
export class WebGLArenaBuffers implements GpuBuffers {
  readonly cpuBytes = 0
  readonly attributes: Record<string, WebGLAttribute> = {}
  readonly resources = new Set<GpuResource>()
  readonly supportsMultiDraw: boolean
  readonly rangeDrawer: WebGLRangeDrawer | undefined
  readonly #gl: WebGL2RenderingContext
  readonly #streams: WebGLVertexStreams

  constructor(gl: WebGL2RenderingContext, vertexAttributes: readonly VertexAttribute[], drawMode: DrawMode) {
    this.#gl = gl
    for (const attribute of vertexAttributes) this.attributes[attribute.name] = createVertexAttribute(gl, attribute)
    this.#streams = new WebGLVertexStreams(gl, this.attributes)
    const multiDraw = gl.getExtension("WEBGL_multi_draw")
    this.supportsMultiDraw = !!multiDraw
    if (multiDraw && drawMode === "ranges")
      this.rangeDrawer = new WebGLRangeDrawer(gl, multiDraw, this.#streams, new WebGLIndexBuffer(gl, this.resources))
  }

  get bytes(): number {
    let totalBytes = this.#streams.bytes
    for (const resource of this.resources) totalBytes += resource.bytes
    return totalBytes
  }

  upload(batch: UploadBatch): void {
    this.#streams.upload(batch)
  }

  createIndexBuffer(readIndices: () => Uint32Array): GpuIndexBuffer {
    const indexBuffer = new WebGLIndexBuffer(this.#gl, this.resources)
    defineLazyArray(indexBuffer.attribute, readIndices)
    return indexBuffer
  }

  dispose(): void {
    for (const resource of this.resources) resource.dispose()
    this.#streams.dispose()
  }
}
