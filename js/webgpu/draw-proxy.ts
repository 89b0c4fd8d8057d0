import { BufferGeometry, InstancedMesh, type Material, type Object3D } from "three"
import type { GpuBuffers } from "../render/gpu-buffers.ts"

/**
 * The object that the renderer receives for one draw of an instanced mesh. The renderer caches state for each object and
 * draws each once in a pass, so the mesh itself cannot serve several draws.
 */
export class DrawProxy extends InstancedMesh {
  constructor(buffers: GpuBuffers) {
    super(new BufferGeometry(), undefined, 0)
    this.geometry.attributes = buffers.attributes
  }

  /** Copies the state of `mesh` that affects a draw. */
  sync(mesh: Object3D, material: Material): void {
    this.matrixWorld.copy(mesh.matrixWorld)
    this.layers.mask = mesh.layers.mask
    this.receiveShadow = mesh.receiveShadow
    this.userData = mesh.userData
    this.material = material
  }

  /** Detaches the geometry's buffers first, because they have other owners and the renderer would delete them. */
  override dispose(): this {
    const { geometry } = this
    geometry.attributes = {}
    geometry.index = null
    geometry.indirect = null
    geometry.dispose()
    super.dispose()
    return this
  }
}
