import {
  type ArrayCamera,
  type Camera,
  DoubleSide,
  type Material,
  type PerspectiveCamera,
  type Scene,
  Vector4,
} from "three"
import type { Asset } from "../streaming/asset.ts"
import { SKIP_DRAW_COUNT } from "./arena-geometry.ts"
import type { GpuArena } from "./gpu-arena.ts"
import type { GpuBuffers } from "./gpu-buffers.ts"
import type { MaterialSet, RenderAsset } from "./render-asset.ts"
import { getRendererAdapter, type Renderer, type RendererAdapter } from "./renderer-adapter.ts"
import { NO_FRAME, packPixelPair, type RenderableMesh, View } from "./view.ts"

/** A view is removed after this much rendering without a pass that uses it. */
const UNUSED_VIEW_TIMEOUT_MS = 1000
/** A view that no pass has updated for this long is updated between frames, from the camera's last position. */
export const IDLE_TIMEOUT_MS = 80
/** Without this limit, a scrolling viewport would create a view at each position. */
const MAX_VIEWS_PER_CAMERA = 16
/** Viewport keys are integers. Adding this gives the key of the auxiliary view in the same viewport. */
const AUXILIARY_KEY_OFFSET = 0.5
/** The field of view, in degrees, of a point light's shadow camera. */
const CUBE_FACE_FOV = 90

/** The main view is the one with the greatest product of its pixel count and one of these weights. */
const UPDATE_WEIGHT = 16
const CANVAS_WEIGHT = 4
const RENDER_TARGET_WEIGHT = 1

/** The caller of a pass: the mesh's `update` method, the renderer's draw, or its draw into a shadow map. */
type PassType = "update" | "render" | "shadow"

/** A sub-camera of an `ArrayCamera` has a viewport of its own. */
type SubCamera = Camera & { viewport?: Vector4 }

/** The viewport of the current pass, in device pixels. */
const viewport = new Vector4()

function isSubCamera(camera: SubCamera | undefined): boolean {
  return !!camera?.viewport
}

/** Whether three.js draws `material` as lines or in two passes, which the draw mode "ranges" does not support. */
function requiresCompactIndices(material: Material & { wireframe?: boolean }): boolean {
  return material.wireframe || (material.transparent && material.side === DoubleSide)
}

/** Sets `viewport`, and returns a number that distinguishes it from the other viewports of `camera`. */
function readViewportKey(adapter: RendererAdapter, camera: SubCamera, passType: PassType): number {
  if (passType === "update" && camera.viewport && !adapter.sharesSubCameraCut) viewport.copy(camera.viewport)
  else adapter.getViewport(viewport)
  // The viewport is empty until the renderer is first given a size or a render target.
  if (!viewport.width) viewport.set(0, 0, adapter.canvas.width, adapter.canvas.height)
  const isCubeFace = passType === "shadow" && (camera as PerspectiveCamera).fov === CUBE_FACE_FOV
  if (!isCubeFace) return packPixelPair(viewport.x, viewport.y)

  // Older revisions of three.js draw the six faces into one map of four by two faces.
  if (viewport.width === 2 * viewport.height) {
    viewport.height /= 2
    viewport.width = viewport.height
  }
  // A point light rotates one camera to each face, so the key is the view direction as a balanced ternary number.
  const { elements } = camera.matrixWorldInverse
  return Math.round(elements[2]) + 3 * Math.round(elements[6]) + 9 * Math.round(elements[10])
}

/** The views of one mesh: one for each camera and viewport that draws it, including shadow cameras. */
export class ViewSet<Mesh extends RenderableMesh = RenderableMesh> {
  readonly mesh: Mesh
  readonly asset: Asset
  readonly gpuArena: GpuArena
  readonly views: View[] = []
  /** The view for `stats`, picking and debug colors: among recent views, that of `update`, or else the largest. */
  mainView: View | undefined
  /** The view whose cut the geometry currently draws. */
  boundView: View | undefined
  /** Increases whenever the cut of any view changes. */
  cutVersion = 0
  isDisposed = false
  readonly #materialSet: MaterialSet
  /** The views that passes have created. A subclass may add others to `views`. */
  readonly #cameraViews = new Set<View>()
  #mainViewScore = 0

  constructor(mesh: Mesh, { asset, gpuArena, materialSet }: RenderAsset) {
    this.mesh = mesh
    this.asset = asset
    this.gpuArena = gpuArena
    this.#materialSet = materialSet
  }

  /** Implements the mesh's `update` method, which may be called before the world matrices are current. */
  update(camera: Camera, renderer: Renderer): void {
    this.mesh.updateWorldMatrix(true, false)
    const subCameras = (camera as ArrayCamera).cameras
    if (subCameras && !getRendererAdapter(renderer).sharesSubCameraCut) {
      for (const subCamera of subCameras) this.#beginPass(renderer, subCamera, "update")
    } else {
      camera.updateWorldMatrix(true, false)
      this.#beginPass(renderer, camera, "update")
    }
  }

  /** Updates and binds the cut of `camera`. The arguments are those of `onBeforeRender`. */
  beginRenderPass(renderer: Renderer, scene: Scene, camera: Camera, material: Material): void {
    const { overrideMaterial } = scene
    const drawnMaterial = (material.allowOverride !== false && overrideMaterial) || material
    const isOverridden = drawnMaterial === overrideMaterial
    this.#beginPass(renderer, camera, "render", drawnMaterial, isOverridden ? drawnMaterial : undefined)
  }

  /** Updates and binds the cut of a shadow camera. */
  beginShadowPass(renderer: Renderer, lightCamera: Camera, depthMaterial: Material): void {
    this.#beginPass(renderer, lightCamera, "shadow", depthMaterial)
  }

  /** Makes the geometry draw the cut of `view`, or nothing. `material` is the one that will draw it, if known. */
  bindView(view: View | undefined, material?: Material): void {
    const { geometry } = this.mesh
    if (geometry.buffers && view) {
      this.boundView = view
      view.bindCut(geometry, geometry.buffers, material && requiresCompactIndices(material) ? "compact" : "ranges")
    } else {
      this.boundView = undefined
      geometry.drawRange.count = SKIP_DRAW_COUNT
    }
  }

  /** Updates the main view for the current position of its camera, without a render. */
  syncMainView(): void {
    if (this.mainView && this.#followsCameras) this.#syncView(this.mainView)
  }

  /**
   * Like `syncMainView`, but also for the mesh's current materials and the views of other cameras. Only a render
   * positions a shadow camera, and a camera with several views may have another pose in each.
   */
  syncViews(): void {
    const { adapter } = this.gpuArena
    if (!adapter || !this.#followsCameras) return
    const views = [...this.#cameraViews]
    for (const view of views) {
      const sharesCamera = views.some((other) => other !== view && other.camera === view.camera)
      if (view !== this.mainView && (view.isShadow || sharesCamera)) continue
      view.updateMaterialFlags(this.mesh.material, adapter)
      this.#syncView(view)
    }
  }

  /** Runs between frames: uploads pages and updates cuts where no pass does. Returns whether a cut changed. */
  updateIdleViews(nowMs: number): boolean {
    const { mesh, views } = this
    const { context, core } = this.asset
    const isIdle = (view: View): boolean => nowMs - view.lastPassMs > IDLE_TIMEOUT_MS
    if (mesh.frozen || views.every((view) => view.isShadow || isIdle(view)))
      this.gpuArena.uploadPages(mesh.landingBudgetMs, performance.now())
    const previousCutVersion = this.cutVersion
    for (const view of views) {
      if (mesh.frozen) {
        if (core.freezeView(view.handle)) context.scheduleUpdate()
      } else if (isIdle(view) && core.needsViewUpdate(view.handle) && core.updateIdleView(view.handle)) {
        this.#markCutChanged(view)
      }
    }
    return this.cutVersion !== previousCutVersion
  }

  /** Whether a frame would have work to do even if no more data arrived. */
  get needsUpdate(): boolean {
    const { core, handle } = this.asset
    if (core.isUploadPending(handle)) return true
    return !this.mesh.frozen && this.views.some((view) => core.needsViewUpdate(view.handle))
  }

  /** Removes the views that recent frames did not use, so that their pages can be evicted. */
  removeUnusedViews(): void {
    const { renderClockMs } = this.asset.context
    const retainedView = this.mesh.frozen || !this.mesh.autoUpdate ? this.mainView : undefined
    for (let viewIndex = this.views.length - 1; viewIndex >= 0; viewIndex--) {
      const view = this.views[viewIndex]
      const isUnused = renderClockMs - view.lastPassRenderClockMs > UNUSED_VIEW_TIMEOUT_MS
      if (isUnused && view !== retainedView) this.#removeView(viewIndex)
    }
  }

  dispose(): void {
    this.isDisposed = true
    while (this.views.length > 0) this.#removeView(0)
  }

  protected createView(camera: Camera, viewportKey: number, isShadow: boolean): View {
    return new View(this.asset, camera, viewportKey, isShadow)
  }

  #beginPass(
    renderer: Renderer,
    passCamera: Camera,
    passType: PassType,
    drawnMaterial?: Material,
    overrideMaterial?: Material,
  ): void {
    const { mesh } = this
    const { context } = this.asset
    const adapter = getRendererAdapter(renderer)
    const camera = adapter.beginPass(mesh, passCamera)
    const buffers = this.gpuArena.getBuffers(adapter)
    const isCutLocked = (mesh.frozen && !!this.mainView) || (passType === "render" && !mesh.autoUpdate)
    const view = this.#selectView(adapter, camera, passType, isCutLocked)
    const { frameId } = adapter
    const nowMs = context.syncClock()

    if (view && !isCutLocked && (passType === "update" || view.frameId !== frameId)) {
      view.updatePassState(mesh, adapter, viewport.width, viewport.height, overrideMaterial)
      this.#updateCut(view, passType, nowMs)
      if (passType === "update" || (passType === "render" && !view.isAwaitingRender))
        this.#considerAsMainView(view, adapter, passType)
      view.isAwaitingRender = passType === "update"
      view.frameId = view.isAwaitingRender ? NO_FRAME : frameId
    }
    if (view) {
      // Drawing a locked cut neither uploads pages nor refines it, so the view must become idle.
      if (!isCutLocked) view.lastPassMs = nowMs
      view.lastPassRenderClockMs = context.renderClockMs
    }

    const hasAttached = this.#attachBuffers(buffers, adapter, camera, passType)
    // Attaching may have advanced the renderer's frame, and the remaining passes of this render must share the cut.
    if (hasAttached && view && !view.isAwaitingRender) view.frameId = adapter.frameId
    this.bindView(view, drawnMaterial ?? (Array.isArray(mesh.material) ? undefined : mesh.material))
    this.#materialSet.onPass(adapter, this, mesh)
    context.recordPass(frameId, nowMs)
  }

  /** Returns the view that a pass draws, and sets `viewport`. While the cut is locked, no view is created. */
  #selectView(adapter: RendererAdapter, camera: Camera, passType: PassType, isCutLocked: boolean): View | undefined {
    const isShadow = passType === "shadow"
    let viewportKey = readViewportKey(adapter, camera, passType)
    let view = this.#findView(camera, viewportKey)
    if (!view && !isCutLocked) view = this.#addView(camera, viewportKey, isShadow)
    if (view?.isAuxiliaryPass(viewport.width)) {
      viewportKey += AUXILIARY_KEY_OFFSET
      const hasShadowCamera = view.isShadow
      view = this.#findView(camera, viewportKey)
      if (!view && !isCutLocked) view = this.#addView(camera, viewportKey, hasShadowCamera)
    }
    // `update` selects a cut for each sub-camera of an `ArrayCamera`, and culls it for that sub-camera alone.
    const hasSubCameraCut = !this.mesh.frozen && isSubCamera(camera) && isSubCamera(this.mainView?.camera)
    if (isCutLocked && !isShadow && !hasSubCameraCut) return this.mainView
    return view ?? this.mainView
  }

  #findView(camera: Camera, viewportKey: number): View | undefined {
    for (let i = 0; i < this.views.length; i++) {
      const view = this.views[i]
      if (view.camera === camera && view.viewportKey === viewportKey) return view
    }
    return undefined
  }

  /** Creates a view, or reuses the camera's least recently used one if it has `MAX_VIEWS_PER_CAMERA`. */
  #addView(camera: Camera, viewportKey: number, isShadow: boolean): View {
    let oldestView: View | undefined
    let viewCount = 0
    for (const view of this.views) {
      if (view.camera !== camera) continue
      viewCount++
      if (!oldestView || view.lastPassMs < oldestView.lastPassMs) oldestView = view
    }
    if (oldestView && viewCount >= MAX_VIEWS_PER_CAMERA) {
      oldestView.viewportKey = viewportKey
      return oldestView
    }
    const view = this.createView(camera, viewportKey, isShadow)
    this.views.push(view)
    this.#cameraViews.add(view)
    return view
  }

  #removeView(viewIndex: number): void {
    const [view] = this.views.splice(viewIndex, 1)
    this.#cameraViews.delete(view)
    view.dispose(this.mesh.geometry)
    if (this.mainView === view) this.mainView = undefined
    if (this.boundView === view) this.boundView = undefined
    this.asset.context.scheduleUpdate()
  }

  get #followsCameras(): boolean {
    return this.mesh.autoUpdate && !this.mesh.frozen
  }

  #syncView(view: View): void {
    this.mesh.updateWorldMatrix(true, false)
    // The owner of an `ArrayCamera` sets the matrices of its sub-cameras.
    if (!isSubCamera(view.camera)) view.camera.updateWorldMatrix(true, false)
    this.#updateCut(view, "update", this.asset.context.syncClock())
  }

  /** Gives the geometry the attributes of `buffers`. Returns true if it did not have them before. */
  #attachBuffers(
    buffers: GpuBuffers | undefined,
    adapter: RendererAdapter,
    camera: Camera,
    passType: PassType,
  ): boolean {
    const { geometry, castShadow } = this.mesh
    if (geometry.buffers === buffers) return false
    geometry.detach()
    if (!buffers || (passType === "shadow" && !adapter.canAttachInShadowPass)) return false
    geometry.attach(buffers)
    if (passType === "render") adapter.refreshGeometry(geometry, camera)
    // This frame's shadow passes may have skipped the mesh, so another frame is required.
    if (castShadow) this.asset.notifyChange()
    return true
  }

  #updateCut(view: View, passType: PassType, nowMs: number): void {
    const { mesh, asset } = this
    const { context, core } = asset
    const hasViewDefChanged = view.writeViewDef(mesh)
    if (!hasViewDefChanged && view.isAwaitingRender && passType === "render") return
    asset.applySettings(mesh)
    // WebGPURenderer draws shadow maps in the middle of another draw, during which the arena must not change.
    if (!view.isShadow) this.gpuArena.uploadPages(mesh.landingBudgetMs, nowMs)
    const isFirstPass = view.lastPassMs === 0
    if (core.updateView(view.handle) || isFirstPass) this.#markCutChanged(view)
    // Starting a request takes longer than the rest of a pass, so later requests start between frames.
    if (isFirstPass) context.requestDispatcher.dispatchRequests()
    if (hasViewDefChanged || view.isDirty || core.needsViewUpdate(view.handle)) context.scheduleUpdate()
  }

  #markCutChanged(view: View): void {
    view.isDirty = true
    this.cutVersion++
  }

  /** Makes `view` the main view, unless the current one has a higher score and is still in use. */
  #considerAsMainView(view: View, adapter: RendererAdapter, passType: PassType): void {
    let weight = UPDATE_WEIGHT
    if (passType !== "update") weight = adapter.hasRenderTarget ? RENDER_TARGET_WEIGHT : CANVAS_WEIGHT
    const score = view.width * view.height * weight
    const { mainView } = this
    if (mainView && mainView !== view && score < this.#mainViewScore) {
      const unusedMs = this.asset.context.renderClockMs - mainView.lastPassRenderClockMs
      if (unusedMs < IDLE_TIMEOUT_MS) return
    }
    this.mainView = view
    this.#mainViewScore = score
  }
}
