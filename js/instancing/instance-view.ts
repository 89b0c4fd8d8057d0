import type { Camera, Material } from "three"
import type { InstanceDraw, InstanceViewHandle, InstanceViewSettings } from "../bindings/instancing.ts"
import { FIRST_DEDICATED_LOD, MATERIAL_NO_VERTEX_DISPLACEMENT } from "../bindings/layout.ts"
import type { ArenaGeometry } from "../render/arena-geometry.ts"
import type { BatchedView, InstancedRenderableMesh } from "../render/instance-backend.ts"
import type { RendererAdapter } from "../render/renderer-adapter.ts"
import { type RenderableMesh, View } from "../render/view.ts"
import type { Asset } from "../streaming/asset.ts"
import { getTargetPixelError } from "../streaming/options.ts"
import { type CutPass, DedicatedCut, type InstanceCut, type SharedCut } from "./cuts.ts"
import type { InstanceSet } from "./instance-set.ts"
import { createMeshOverlay } from "./overlay.ts"
import type { InstanceSettings } from "./settings.ts"

export type ControlledMesh = InstancedRenderableMesh & InstanceSettings

/** The part of the `InstanceViewSet` that its views use. */
export interface InstanceViewOwner {
  readonly mesh: ControlledMesh
  readonly asset: Asset
  readonly instanceSet: InstanceSet
  /** All instance views and cuts of the mesh. */
  readonly views: View[]
  readonly isGpuDriven: boolean
  readonly viewerCamera: Camera | undefined
  getSharedCut(lodClass: number): SharedCut
}

export type ReportedDraw = Pick<InstanceDraw, "lodIndex" | "instanceCount">

/** The state that a backend keeps for drawing one view. */
export interface ViewDrawState {
  /** Returns the draws that `stats` reports. */
  getReportedDraws(): readonly ReportedDraw[]
  dispose(): void
}

/** A `detailCap` above every level of any build, which keeps all groups closed. */
const COARSEST_DETAIL_CAP = 64

/** Reused by all views, so that a selection allocates nothing. */
const settings: InstanceViewSettings = {
  worldToViewer: [],
  errorPx: 0,
  minRadiusPx: 0,
  minDistance: 0,
  maxDistance: 0,
  minProjectedSize: 0,
  drawsOutsideFrustum: false,
  isShadowCaster: false,
  isShadowReceiver: false,
}

/**
 * One camera's selection of instances, and the cuts that it draws them with. As a `View` of the core, it has only the
 * coarsest cut, which is never drawn.
 */
export class InstanceView extends View implements BatchedView {
  readonly cuts: (InstanceCut | undefined)[] = []
  drawState: ViewDrawState | undefined
  /** Increases whenever an input of the selection changes. */
  selectionVersion = 0
  readonly #owner: InstanceViewOwner
  readonly #instanceViewHandle: InstanceViewHandle
  readonly #coarsestOverlay: RenderableMesh
  /** Indexed from `FIRST_DEDICATED_LOD`. */
  readonly #dedicatedCuts: DedicatedCut[] = []
  /** `updatePassState` creates it, and always precedes `writeViewDef`. */
  #pass!: CutPass
  #minProjectedSize = 0

  constructor(owner: InstanceViewOwner, camera: Camera, viewportKey: number, isShadow: boolean) {
    super(owner.asset, camera, viewportKey, isShadow)
    this.#owner = owner
    this.#instanceViewHandle = owner.instanceSet.module.createView()
    this.#coarsestOverlay = createMeshOverlay(owner.mesh, {
      detailCap: COARSEST_DETAIL_CAP,
      occlusionCull: false,
      receiveShadow: false,
    })
  }

  override updatePassState(
    mesh: RenderableMesh,
    adapter: RendererAdapter,
    width: number,
    height: number,
    overrideMaterial: Material | undefined,
  ): void {
    super.updatePassState(mesh, adapter, width, height, overrideMaterial)
    this.#pass ??= { adapter, overrideMaterial: undefined, nowMs: 0 }
    this.#pass.adapter = adapter
    // The view ignores the size of an occasional smaller pass, so the cuts ignore its material.
    if (width === this.width) this.#pass.overrideMaterial = overrideMaterial
  }

  /** Also selects the instances and updates their cuts. */
  override writeViewDef(): boolean {
    const hasSelectionChanged = this.#selectInstances()
    if (hasSelectionChanged) this.selectionVersion++
    this.cuts.fill(undefined)
    this.#addMissingCuts()
    // This must come last, because the caller's `updateView` uses the definition that was written most recently.
    const hasViewDefChanged = super.writeViewDef(this.#coarsestOverlay)
    return hasViewDefChanged || hasSelectionChanged
  }

  /** The backend binds the cut of each batch instead. */
  override bindCut(): void {
    this.isDirty = false
  }

  /** Applies a change of `isGpuDriven`. It reuses the last selection's camera, so that a frozen selection stays frozen. */
  syncSelectionMode(): void {
    const minProjectedSize = this.#getMinProjectedSize()
    if (minProjectedSize === this.#minProjectedSize) return
    this.#minProjectedSize = minProjectedSize
    this.#owner.instanceSet.module.reselectInstances(this.#instanceViewHandle, minProjectedSize)
    this.#addMissingCuts()
  }

  listDraws(): readonly InstanceDraw[] {
    return this.#owner.instanceSet.module.listDraws(this.#instanceViewHandle)
  }

  /** Returns the cut that an instance is drawn with, or undefined if it is culled. */
  getInstanceCut(instanceId: number): InstanceCut | undefined {
    return this.cuts[this.#owner.instanceSet.module.getLodIndex(this.#instanceViewHandle, instanceId)]
  }

  /** Returns the view's `InstanceViewUniforms`. The bytes are valid until the next call into the instancing module. */
  viewUniforms(): Uint8Array {
    return this.#owner.instanceSet.module.viewUniforms(this.#instanceViewHandle)
  }

  /** Returns whether all of the view's materials have the `MATERIAL_` flag. */
  hasMaterialFlag(flag: number): boolean {
    return (this.commonMaterialFlags & flag) !== 0
  }

  override dispose(geometry: ArenaGeometry): void {
    this.drawState?.dispose()
    this.#owner.instanceSet.module.destroyView(this.#instanceViewHandle)
    super.dispose(geometry)
  }

  /** Returns the projected size below which the compute passes select an instance instead of the wasm module. */
  #getMinProjectedSize(): number {
    const { instanceSet, isGpuDriven } = this.#owner
    return isGpuDriven ? instanceSet.module.lodTable.maxProjectedSizes[instanceSet.lastSmallClass] : 0
  }

  /** Returns the camera from which distances are measured. An instance outside the viewer's range casts no shadow. */
  #getViewerCamera(): Camera {
    const { mesh, viewerCamera } = this.#owner
    const hasDistanceRange = mesh.minDistance > 0 || mesh.maxDistance < Number.POSITIVE_INFINITY
    if (!this.isShadow || !hasDistanceRange) return this.camera
    return this.#pass.adapter.viewerCamera ?? viewerCamera ?? this.camera
  }

  #selectInstances(): boolean {
    const { instanceSet, mesh } = this.#owner
    instanceSet.sync(mesh)
    this.#minProjectedSize = this.#getMinProjectedSize()
    settings.worldToViewer = this.#getViewerCamera().matrixWorldInverse.elements
    settings.errorPx = getTargetPixelError(mesh)
    settings.minRadiusPx = mesh.minPixelRadius
    settings.minDistance = mesh.minDistance
    settings.maxDistance = mesh.maxDistance
    settings.minProjectedSize = this.#minProjectedSize
    settings.drawsOutsideFrustum = !this.hasMaterialFlag(MATERIAL_NO_VERTEX_DISPLACEMENT)
    settings.isShadowCaster = this.isShadow
    settings.isShadowReceiver = !this.isShadow && mesh.receiveShadow
    return instanceSet.module.selectInstances(this.#instanceViewHandle, this.getCameraDef(mesh), settings)
  }

  /** Adds the cuts that the selection requires and `cuts` lacks, and updates them. */
  #addMissingCuts(): void {
    this.#pass.nowMs = performance.now()
    if (this.#owner.isGpuDriven) this.#addGpuSelectedCuts()
    const draws = this.listDraws()
    for (let i = 0; i < draws.length; i++) {
      const { lodIndex, firstInstanceId } = draws[i]
      if (lodIndex < FIRST_DEDICATED_LOD) this.#addSharedCut(lodIndex)
      else this.#addDedicatedCut(lodIndex, firstInstanceId)
    }
  }

  /**
   * The compute passes may assign a small instance to any small class. In a shadow receiver, they may also raise it to
   * any class that a shadow view uses.
   */
  #addGpuSelectedCuts(): void {
    const { views, instanceSet, mesh } = this.#owner
    for (let lodClass = 1; lodClass <= instanceSet.lastSmallClass; lodClass++) this.#addSharedCut(lodClass)
    if (this.isShadow || !mesh.receiveShadow) return
    for (const view of views) {
      if (!(view instanceof InstanceView && view.isShadow)) continue
      for (let lodClass = 1; lodClass < FIRST_DEDICATED_LOD; lodClass++)
        if (view.cuts[lodClass]) this.#addSharedCut(lodClass)
    }
  }

  #addSharedCut(lodClass: number): void {
    if (this.cuts[lodClass]) return
    const cut = this.#owner.getSharedCut(lodClass)
    cut.update(this.#pass)
    this.cuts[lodClass] = cut
  }

  #addDedicatedCut(lodIndex: number, instanceId: number): void {
    if (this.cuts[lodIndex]) return
    let cut = this.#dedicatedCuts[lodIndex - FIRST_DEDICATED_LOD]
    if (!cut || cut.isDisposed) {
      cut = new DedicatedCut(this.asset, this.#owner.mesh, this)
      this.#dedicatedCuts[lodIndex - FIRST_DEDICATED_LOD] = cut
      this.#owner.views.push(cut)
    }
    cut.update(this.#pass, instanceId)
    this.cuts[lodIndex] = cut
  }
}
