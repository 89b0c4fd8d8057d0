import { type Box3, BufferGeometry, Sphere } from "three"
import type { GpuBuffers } from "./gpu-buffers.ts"

/** The draw count for which three.js skips a draw. A count of 0 issues an empty draw, which causes a WebGPU warning. */
export const SKIP_DRAW_COUNT = -1

/** The geometry of a mesh: the arena's attributes, the index buffer of the view being drawn, and the build's bounds. */
export class ArenaGeometry extends BufferGeometry {
  /** The buffers whose attributes are attached. */
  buffers: GpuBuffers | undefined
  readonly #box: Box3

  constructor(box: Box3, materialCount: number) {
    super()
    this.#box = box
    this.computeBoundingBox()
    this.computeBoundingSphere()
    for (let materialIndex = 0; materialIndex < materialCount; materialIndex++) this.addGroup(0, 0, materialIndex)
    this.detach()
  }

  attach(buffers: GpuBuffers): void {
    this.buffers = buffers
    this.attributes = buffers.attributes
  }

  /** The geometry draws nothing until the next `attach`. */
  detach(): void {
    this.buffers = undefined
    this.attributes = {}
    this.index = null
    this.setDrawRange(0, SKIP_DRAW_COUNT)
  }

  /** Detaches the buffers first, because they belong to the asset and three.js would delete them. */
  override dispose(): void {
    this.detach()
    super.dispose()
  }

  override computeBoundingBox(): void {
    this.boundingBox = this.#box.clone()
  }

  override computeBoundingSphere(): void {
    this.boundingSphere = this.#box.getBoundingSphere(new Sphere())
  }

  /** The clone has only the bounds, because the vertices are on the GPU. The mesh's `toGeometry` returns vertices. */
  override clone(): this {
    const clone = new BufferGeometry()
    clone.boundingBox = this.boundingBox?.clone() ?? null
    clone.boundingSphere = this.boundingSphere?.clone() ?? null
    return clone as this
  }

  override toJSON(): ReturnType<BufferGeometry["toJSON"]> {
    return { ...this.clone().toJSON(), uuid: this.uuid }
  }
}
