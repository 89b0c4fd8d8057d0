// The cuts that instances are drawn with. Each is an ordinary view of the asset, for an overlay of the mesh.
import { Camera, type Material, Matrix4, type Sphere } from "three"
import { INSTANCE_MATRIX_FLOATS } from "../bindings/layout.ts"
import type { ArenaGeometry } from "../render/arena-geometry.ts"
import type { GpuBuffers } from "../render/gpu-buffers.ts"
import type { InstancedRenderableMesh } from "../render/instance-backend.ts"
import type { RendererAdapter } from "../render/renderer-adapter.ts"
import { type RenderableMesh, View } from "../render/view.ts"
import type { Asset } from "../streaming/asset.ts"
import { type DrawMode, getTargetPixelError } from "../streaming/options.ts"
import { createMeshOverlay, createOverlay } from "./overlay.ts"

/** An LOD class ends exactly at the error of a group. This factor prevents rounding from opening that group. */
const ERROR_MARGIN = 1.0001

/** A shared cut's camera has a square viewport of this size, in which the mesh has a radius of `SHARED_RADIUS_PX`. */
const SHARED_VIEWPORT_PX = 2
const SHARED_RADIUS_PX = 0.5

/** Exceeds any `Object3D.id`, and keeps the product with an instance ID below 2^53. */
const INSTANCE_ID_STRIDE = 2 ** 30

/** The state of the pass in which an `InstanceView` updates its cuts. */
export interface CutPass {
  adapter: RendererAdapter
  overrideMaterial: Material | undefined
  nowMs: number
}

export abstract class InstanceCut extends View {
  /** The overlay that supplies the cut's world matrix and settings. */
  readonly overlay: RenderableMesh
  /** The last time at which an `InstanceView` referred to this cut. */
  lastUsedMs = 0
  isDisposed = false
  #version = 0
  #boundVersion = 0

  constructor(asset: Asset, camera: Camera, isShadow: boolean, overlay: RenderableMesh) {
    super(asset, camera, 0, isShadow)
    this.overlay = overlay
    // The cut must exist while an `InstanceView` refers to it, so it is exempt from `ViewSet.removeUnusedViews`.
    this.lastPassRenderClockMs = Number.POSITIVE_INFINITY
  }

  /**
   * Returns a number that increases when the draw list changes. Unlike `isDirty`, it supports several consumers: the
   * view's own index buffer, and the cut pools of js/webgpu.
   */
  refreshVersion(): number {
    if (this.asset.core.refreshDrawList(this.handle) || this.isDirty) this.#version++
    this.isDirty = false
    return this.#version
  }

  override bindCut(geometry: ArenaGeometry, buffers: GpuBuffers, drawMode: DrawMode): void {
    const version = this.refreshVersion()
    this.isDirty = version !== this.#boundVersion
    this.#boundVersion = version
    super.bindCut(geometry, buffers, drawMode)
  }

  override dispose(geometry: ArenaGeometry): void {
    this.isDisposed = true
    super.dispose(geometry)
  }

  protected updateCut({ adapter, overrideMaterial, nowMs }: CutPass, widthPx: number, heightPx: number): void {
    const { core, context } = this.asset
    this.updatePassState(this.overlay, adapter, widthPx, heightPx, overrideMaterial)
    if (this.writeViewDef(this.overlay) || core.needsViewUpdate(this.handle)) {
      if (core.updateView(this.handle)) this.isDirty = true
      context.scheduleUpdate()
    }
    this.lastPassMs = nowMs
    this.lastUsedMs = nowMs
  }
}

/** The cut of one LOD class. It covers the entire mesh, with a uniform error of `radius / maxProjectedSize`. */
export class SharedCut extends InstanceCut {
  readonly #mesh: RenderableMesh
  readonly #maxProjectedSize: number

  constructor(asset: Asset, mesh: RenderableMesh, { center, radius }: Sphere, maxProjectedSize: number) {
    // The projection is orthographic and does not scale, so one world unit is one pixel.
    const camera = new Camera()
    camera.projectionMatrix.makeScale(1, 1, -1)
    const scale = SHARED_RADIUS_PX / radius
    const overlay = createMeshOverlay(mesh, {
      matrixWorld: new Matrix4().makeScale(scale, scale, scale).setPosition(center.clone().multiplyScalar(-scale)),
      pixelError: (SHARED_RADIUS_PX * ERROR_MARGIN) / maxProjectedSize,
      budget: true,
      backfaceCull: false,
      occlusionCull: false,
      receiveShadow: false,
      centreBias: 0,
    })
    super(asset, camera, false, overlay)
    this.#mesh = mesh
    this.#maxProjectedSize = maxProjectedSize
  }

  /** The largest ratio of an instance's size on screen to the mesh's size in this view. Texture streaming reads it. */
  get magnification(): number {
    return (this.#maxProjectedSize / SHARED_RADIUS_PX) * getTargetPixelError(this.#mesh)
  }

  /** The pass supplies the materials, which determine whether levels with baked colors may be drawn. */
  update(pass: CutPass): void {
    this.updateCut(pass, SHARED_VIEWPORT_PX, SHARED_VIEWPORT_PX)
  }
}

/** The cut of one instance for the camera of one `InstanceView`. */
export class DedicatedCut extends InstanceCut {
  readonly #mesh: InstancedRenderableMesh
  readonly #instanceView: View

  constructor(asset: Asset, mesh: InstancedRenderableMesh, instanceView: View) {
    // A `ViewSet` finds views by camera, and the overlay prevents it from finding this one.
    const camera = createOverlay(instanceView.camera, {})
    super(asset, camera, instanceView.isShadow, createMeshOverlay(mesh, { matrixWorld: new Matrix4(), id: 0 }))
    this.#mesh = mesh
    this.#instanceView = instanceView
  }

  update(pass: CutPass, instanceId: number): void {
    const mesh = this.#mesh
    const overlay: { matrixWorld: Matrix4; id: number } = this.overlay
    overlay.matrixWorld.fromArray(mesh.instanceMatrix.array, instanceId * INSTANCE_MATRIX_FLOATS)
    overlay.matrixWorld.premultiply(mesh.matrixWorld)
    // The core keeps a view at least as fine as the shadow views with the same `id`, so each instance has its own.
    overlay.id = mesh.id + (instanceId + 1) * INSTANCE_ID_STRIDE
    this.updateCut(pass, this.#instanceView.width, this.#instanceView.height)
  }
}
