import { BufferAttribute, BufferGeometry, type Material, Mesh, MeshMatcapMaterial } from "three"
import { DEBUG_COLOR_BY_CLUSTER, DEBUG_COLOR_BY_LEVEL } from "../bindings/layout.ts"
import type { View } from "../render/view.ts"
import type { ViewSet } from "../render/view-set.ts"

/**
 * A child that draws a `ClusteredMesh` while its `debugColour` is set. Clusters share vertices in the arena, so no
 * shader on the mesh itself could distinguish them. The material requires no lights.
 */
export class DebugMesh extends Mesh<BufferGeometry, MeshMatcapMaterial> {
  /** Identifies the cut and the coloring that the geometry was built from. */
  #geometryKey = ""

  constructor() {
    super(new BufferGeometry(), new MeshMatcapMaterial({ vertexColors: true, flatShading: true }))
    this.frustumCulled = false
  }

  /** Copies the parent's layers and side, and rebuilds the geometry if the cut of `view` has changed. */
  showCut({ mesh, asset, cutVersion }: ViewSet, view: View): void {
    this.layers.mask = mesh.layers.mask
    this.material.side = ([mesh.material].flat()[0] as Material).side
    const geometryKey = `${mesh.debugColour} ${view.handle} ${cutVersion}`
    if (geometryKey === this.#geometryKey) return
    this.#geometryKey = geometryKey
    const coloring = mesh.debugColour === 1 ? DEBUG_COLOR_BY_CLUSTER : DEBUG_COLOR_BY_LEVEL
    const { positions, colors } = asset.core.buildDebugMesh(view.handle, coloring)
    this.geometry.dispose()
    this.geometry = new BufferGeometry()
      .setAttribute("position", new BufferAttribute(positions, 3))
      .setAttribute("color", new BufferAttribute(colors, 4, true))
  }

  /** The parent mesh handles raycasts. */
  override raycast(): void {}

  override dispose(): void {
    this.removeFromParent()
    this.geometry.dispose()
    this.material.dispose()
    // Older revisions of three.js lack the method.
    super.dispose?.()
  }
}
