import type { Camera } from "three"
import type { InstancingModule } from "../bindings/instancing.ts"
import type { InstanceSource } from "../render/instance-backend.ts"
import type { RenderAsset } from "../render/render-asset.ts"
import { ViewSet } from "../render/view-set.ts"
import { InstanceCut, SharedCut } from "./cuts.ts"
import type { InstanceSet } from "./instance-set.ts"
import { type ControlledMesh, InstanceView, type InstanceViewOwner } from "./instance-view.ts"

/** An unused cut is retained for this long, because the LOD classes near a moving camera empty and refill often. */
const UNUSED_CUT_TIMEOUT_MS = 200

/** The views of an instanced mesh: an `InstanceView` for each camera and viewport, and the cuts that those refer to. */
export class InstanceViewSet extends ViewSet<ControlledMesh> implements InstanceSource, InstanceViewOwner {
  declare mainView: InstanceView | undefined
  declare boundView: InstanceView | undefined
  readonly instanceSet: InstanceSet
  /** The camera for which shadow maps are being drawn, as `onBeforeShadow` reports it. */
  viewerCamera: Camera | undefined
  /**
   * Whether compute passes select the instances. The wasm module then visits only the few that are large on screen, and
   * each view keeps the cuts of all smaller LOD classes up to date.
   */
  isGpuDriven = false
  /** Set permanently once the compute passes could not draw a pass: its cuts were too large, or it drew a wireframe. */
  requiresCpuSelection = false
  /** Indexed by LOD class. */
  readonly #sharedCuts: SharedCut[] = []
  #hasUnusedCuts = false

  constructor(mesh: ControlledMesh, renderAsset: RenderAsset, instanceSet: InstanceSet) {
    super(mesh, renderAsset)
    this.instanceSet = instanceSet
  }

  get module(): InstancingModule {
    return this.instanceSet.module
  }

  /** Unused cuts keep pages selected, so the mesh has not settled until they are removed. */
  override get needsUpdate(): boolean {
    return this.#hasUnusedCuts || super.needsUpdate
  }

  listInstanceViews(): InstanceView[] {
    return this.views.filter((view) => view instanceof InstanceView)
  }

  /** Returns the cut of an LOD class, and creates it if necessary. */
  getSharedCut(lodClass: number): SharedCut {
    let cut = this.#sharedCuts[lodClass]
    if (!cut || cut.isDisposed) {
      const maxProjectedSize = this.module.lodTable.maxProjectedSizes[lodClass]
      cut = new SharedCut(this.asset, this.mesh, this.instanceSet.meshBounds, maxProjectedSize)
      this.#sharedCuts[lodClass] = cut
      this.views.push(cut)
    }
    return cut
  }

  override updateIdleViews(nowMs: number): boolean {
    this.#removeUnusedCuts(nowMs)
    return super.updateIdleViews(nowMs)
  }

  protected override createView(camera: Camera, viewportKey: number, isShadow: boolean): InstanceView {
    return new InstanceView(this, camera, viewportKey, isShadow)
  }

  #removeUnusedCuts(nowMs: number): void {
    const { views } = this
    for (const view of views) {
      if (!(view instanceof InstanceView)) continue
      for (const cut of view.cuts) if (cut) cut.lastUsedMs = nowMs
    }
    this.#hasUnusedCuts = false
    for (let viewIndex = views.length - 1; viewIndex >= 0; viewIndex--) {
      const cut = views[viewIndex]
      if (!(cut instanceof InstanceCut) || cut.lastUsedMs === nowMs) continue
      if (nowMs - cut.lastUsedMs > UNUSED_CUT_TIMEOUT_MS) {
        views.splice(viewIndex, 1)
        cut.dispose(this.mesh.geometry)
      } else {
        this.#hasUnusedCuts = true
      }
    }
  }
}
