import {
  type BufferGeometry,
  type Camera,
  type Intersection,
  type Material,
  Mesh,
  type Ray,
  type Raycaster,
  type Vector3,
} from "three"
import type { ViewHandle } from "../bindings/core.ts"
import type { ExactHit, GeometryOptions } from "../picking/queries.ts"
import { raycastResidentPages } from "../picking/raycast.ts"
import { ArenaGeometry } from "../render/arena-geometry.ts"
import type { Renderer } from "../render/pass-state.ts"
import type { RenderAsset } from "../render/render-asset.ts"
import { installRenderCallbacks } from "../render/render-callbacks.ts"
import type { Stats } from "../render/stats.ts"
import type { RenderableMesh } from "../render/view.ts"
import { ViewSet } from "../render/view-set.ts"
import type { StreamContext } from "../streaming/context.ts"
import { createMeshOptionRules, validateOptions } from "../streaming/option-validation.ts"
import { type ClusteredMeshOptions, copySettings, DEFAULT_SETTINGS, type Settings } from "../streaming/options.ts"
import { DebugMesh } from "./debug-mesh.ts"
import type { ClusteredMeshEventMap } from "./events.ts"
import { getDefaultMaterial, loadAsset } from "./load-asset.ts"
import { createRaySegment, MeshStreamer } from "./mesh-streamer.ts"

export interface ClusteredMesh extends Omit<Settings, "errorScale"> {}

/** A mesh that streams a build, and draws it with the level of detail that each camera requires. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the constructor assigns every field of the interface
export class ClusteredMesh extends Mesh<BufferGeometry, Material | Material[], ClusteredMeshEventMap> {
  readonly isClusteredMesh = true
  /** The geometry's origin in source coordinates. It is zero unless those are too large for float32. */
  readonly origin: Vector3
  readonly context: StreamContext
  readonly #streamer: MeshStreamer
  #debugMesh: DebugMesh | undefined

  /** Resolves as soon as the coarsest level can be drawn. `url` is a build directory, or a manifest in one. */
  static async load(url: string | URL, options: ClusteredMeshOptions = {}): Promise<ClusteredMesh> {
    validateOptions("ClusteredMesh", options, createMeshOptionRules())
    return new ClusteredMesh(await loadAsset(String(url), options), options)
  }

  private constructor(renderAsset: RenderAsset, options: ClusteredMeshOptions) {
    const { asset } = renderAsset
    super(new ArenaGeometry(asset.box, asset.materialCount), options.material ?? getDefaultMaterial(renderAsset))
    this.origin = asset.origin.clone()
    this.context = asset.context
    const viewSet = new ViewSet(this as unknown as RenderableMesh, renderAsset)
    this.#streamer = new MeshStreamer(renderAsset, viewSet)
    copySettings(this, DEFAULT_SETTINGS)
    copySettings(this, options)
    // The core does the culling, so that it detects when the mesh is out of view and its pages can be evicted.
    this.frustumCulled = false
    installRenderCallbacks(viewSet)
  }

  /** The cut's error as a multiple of `pixelError`. It is computed if `budget` is true, and an input otherwise. */
  get errorScale(): number {
    return this.#streamer.getErrorScale(this.#mainViewHandle)
  }

  set errorScale(value: number) {
    this.#streamer.manualErrorScale = value
  }

  /** The memory budget of `context`, in bytes. */
  get memoryBudget(): number {
    return this.context.memoryBudget
  }

  set memoryBudget(budgetBytes: number) {
    this.#streamer.setMemoryBudget(budgetBytes)
  }

  /** Each read creates a new snapshot. */
  get stats(): Stats {
    return this.#streamer.getStats(this.#mainViewHandle)
  }

  /** Uploads decoded pages, selects the cut for `camera`, and requests missing pages. A render does the same. */
  update(camera: Camera, renderer: Renderer): void {
    if (this.#streamer.isDisposed) return
    this.#streamer.viewSet.update(camera, renderer)
    this.#updateDebugMesh()
  }

  /**
   * Resolves when every view has reached its target error, even if no frame is rendered in the meantime. One render or
   * `update` must supply the camera. Rejects if a required page has failed permanently.
   */
  settled(): Promise<void> {
    return this.#streamer.waitUntilSettled()
  }

  /** Intersects the drawn cut, including its parts outside the frustum. */
  override raycast({ ray, near, far }: Raycaster, intersects: Intersection[]): void {
    const { isDisposed, renderAsset } = this.#streamer
    if (isDisposed) return
    for (const hit of raycastResidentPages(renderAsset.asset, this.#mainViewHandle, this, this.matrixWorld, ray))
      if (hit.distance >= near && hit.distance <= far) intersects.push(hit)
  }

  /** Returns the nearest hit of a world-space ray on the finest level. It fetches only the pages along the ray. */
  async raycastExact(ray: Ray | Raycaster): Promise<ExactHit | null> {
    return this.#streamer.raycastExact(createRaySegment(ray), () => {
      this.updateWorldMatrix(true, false)
      return this.matrixWorld
    })
  }

  /** Fetches the entire mesh to within `options.error`, and returns one watertight geometry in local space. */
  toGeometry(options: GeometryOptions): Promise<BufferGeometry> {
    return this.#streamer.toGeometry(options)
  }

  /** The renderer calls this before it builds its render list, which is the last chance to update the debug mesh. */
  override updateMatrixWorld(force?: boolean): void {
    if (this.debugColour) this.#streamer.viewSet.syncMainView()
    this.#updateDebugMesh()
    super.updateMatrixWorld(force)
  }

  /** Returns a corner of the bounding box, so that `Box3.setFromObject` works in its precise mode. */
  override getVertexPosition(index: number, target: Vector3): Vector3 {
    const { min, max } = this.#streamer.renderAsset.asset.box
    return target.set(index & 1 ? max.x : min.x, index & 2 ? max.y : min.y, index & 4 ? max.z : min.z)
  }

  /** The clone shares the pages, requests and materials, and has its own cuts. It must be disposed separately. */
  override clone(recursive?: boolean): this {
    this.#streamer.throwIfDisposed()
    return new ClusteredMesh(this.#streamer.renderAsset, { material: this.material }).copy(this, recursive) as this
  }

  /** Copies everything except the build. */
  override copy(source: this, recursive = true): this {
    super.copy(source, false)
    this.geometry = this.#streamer.geometry
    copySettings(this, source)
    this.#streamer.manualErrorScale = source.#streamer.manualErrorScale
    if (recursive) for (const child of source.children) if (child !== source.#debugMesh) this.add(child.clone())
    return this
  }

  /** Aborts requests and frees memory, once all clones are disposed too. It does not dispose the caller's material. */
  override dispose(_renderer?: Renderer): void {
    if (this.#streamer.isDisposed) return
    this.#streamer.dispose()
    this.#updateDebugMesh()
    // This dispatches "dispose", on which WebGPURenderer frees its render objects. Older revisions lack the method.
    super.dispose?.()
  }

  get #mainViewHandle(): ViewHandle | undefined {
    return this.#streamer.viewSet.mainView?.handle
  }

  /** Creates, updates or removes the child that draws the debug colors. */
  #updateDebugMesh(): void {
    const { viewSet } = this.#streamer
    if (!this.debugColour || !viewSet.mainView) {
      this.#debugMesh?.dispose()
      this.#debugMesh = undefined
      return
    }
    if (!this.#debugMesh) {
      this.#debugMesh = new DebugMesh()
      this.add(this.#debugMesh)
    }
    this.#debugMesh.showCut(viewSet, viewSet.mainView)
  }
}
