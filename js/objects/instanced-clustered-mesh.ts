import {
  type BufferGeometry,
  type Camera,
  type Color,
  InstancedMesh,
  type Intersection,
  type Material,
  type Matrix4,
  Mesh,
  type Ray,
  type Raycaster,
  type Vector3,
} from "three"
import type { InstanceController, InstanceControllerFactory } from "../instancing/index.ts"
import type { InstancedStats, InstanceSettings } from "../instancing/settings.ts"
import type { ExactHit, GeometryOptions } from "../picking/queries.ts"
import { raycastResidentPages } from "../picking/raycast.ts"
import type { Renderer } from "../render/pass-state.ts"
import type { RenderAsset } from "../render/render-asset.ts"
import type { StreamContext } from "../streaming/context.ts"
import {
  createIntegerRule,
  createMeshOptionRules,
  createNumberRule,
  validateOptions,
} from "../streaming/option-validation.ts"
import { type ClusteredMeshOptions, copySettings, DEFAULT_SETTINGS, type Settings } from "../streaming/options.ts"
import { loadWebGLInstanceSupport } from "../webgl/adapter.ts"
import type { ClusteredMesh } from "./clustered-mesh.ts"
import { getDefaultMaterial, loadAsset } from "./load-asset.ts"
import { createRaySegment, MeshStreamer } from "./mesh-streamer.ts"

export interface InstancedClusteredMeshOptions
  extends Omit<ClusteredMeshOptions, "debugColour" | "drawMode">,
    Partial<InstanceSettings> {
  /** The instance capacity, and the initial value of the mesh's `count`, which can be lowered afterward. */
  count: number
}

type InstanceExactHit = ExactHit & { instanceId: number }

function validateInstancedOptions(options: InstancedClusteredMeshOptions, maxInstanceCount: number): void {
  const { debugColour, drawMode, ...commonRules } = createMeshOptionRules()
  const rules = {
    ...commonRules,
    count: createIntegerRule(1, maxInstanceCount),
    minDistance: createNumberRule(0),
    maxDistance: createNumberRule(0),
    minPixelRadius: createNumberRule(0),
  }
  // `count` is required, and an undefined value would pass.
  validateOptions("InstancedClusteredMesh", { ...options, count: options?.count ?? null }, rules)
}

export interface InstancedClusteredMesh extends Omit<Settings, "debugColour" | "errorScale">, InstanceSettings {}

/** Many instances of one build, each drawn with the level of detail that each camera requires. */
// biome-ignore lint/suspicious/noUnsafeDeclarationMerging: the constructor assigns every field of the interface
export class InstancedClusteredMesh extends InstancedMesh<BufferGeometry, Material | Material[]> {
  // In the types of older three.js revisions, `InstancedMesh` has no type parameter for its events.
  declare addEventListener: ClusteredMesh["addEventListener"] & InstancedMesh["addEventListener"]
  declare removeEventListener: ClusteredMesh["removeEventListener"] & InstancedMesh["removeEventListener"]

  readonly isInstancedClusteredMesh = true
  /** The geometry's origin in source coordinates. It is zero unless those are too large for float32. */
  readonly origin: Vector3
  readonly context: StreamContext
  readonly #controllerFactory: InstanceControllerFactory
  readonly #controller: InstanceController
  readonly #streamer: MeshStreamer

  /** Resolves as soon as the coarsest level can be drawn. Every instance starts with the identity matrix. */
  static async load(url: string | URL, options: InstancedClusteredMeshOptions): Promise<InstancedClusteredMesh> {
    const [instancing] = await Promise.all([import("../instancing/index.ts"), loadWebGLInstanceSupport()])
    validateInstancedOptions(options, instancing.MAX_INSTANCE_COUNT)
    const controllerFactory = await instancing.loadInstancing()
    return new InstancedClusteredMesh(await loadAsset(String(url), options), controllerFactory, options)
  }

  private constructor(
    renderAsset: RenderAsset,
    controllerFactory: InstanceControllerFactory,
    options: InstancedClusteredMeshOptions,
  ) {
    // The controller replaces the geometry, `instanceMatrix` and `count`.
    super(undefined, options.material ?? getDefaultMaterial(renderAsset), 0)
    this.origin = renderAsset.asset.origin.clone()
    this.context = renderAsset.asset.context
    this.frustumCulled = false
    this.#controllerFactory = controllerFactory
    this.#controller = controllerFactory.createController(this as never, renderAsset, options.count)
    this.#streamer = new MeshStreamer(renderAsset, this.#controller.viewSet)
    // An occlusion buffer for each dedicated cut would take more time than all other work together.
    copySettings(this, { ...DEFAULT_SETTINGS, occlusionCull: false })
    this.#copySettings(options)
  }

  /** @internal */
  get controller(): InstanceController {
    return this.#controller
  }

  /** The cuts' error as a multiple of `pixelError`. It is computed if `budget` is true, and an input otherwise. */
  get errorScale(): number {
    return this.#streamer.getErrorScale()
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
  get stats(): InstancedStats {
    return this.#controller.addStats(this.#streamer.getStats())
  }

  override setMatrixAt(index: number, matrix: Matrix4): this {
    this.#controller.setMatrixAt(index, matrix)
    return this
  }

  override setColorAt(index: number, color: Color): this {
    this.#controller.setColorAt(index, color)
    return this
  }

  /** Uploads decoded pages, selects instances and cuts for `camera`, and requests missing pages, as a render does. */
  update(camera: Camera, renderer: Renderer): void {
    if (!this.#streamer.isDisposed) this.#controller.update(camera, renderer)
  }

  /** See `ClusteredMesh.settled`. */
  settled(): Promise<void> {
    return this.#streamer.waitUntilSettled()
  }

  /** Intersects the cut that each instance is drawn with. For a culled instance, it uses the finest resident pages. */
  override raycast({ ray, near, far }: Raycaster, intersects: Intersection[]): void {
    const { isDisposed, renderAsset } = this.#streamer
    if (isDisposed) return
    for (const { instanceId, matrixWorld, viewHandle } of this.#controller.listInstancesAlongRay(ray, far)) {
      for (const hit of raycastResidentPages(renderAsset.asset, viewHandle, this, matrixWorld, ray))
        if (hit.distance >= near && hit.distance <= far) intersects.push({ ...hit, instanceId })
    }
  }

  /** Returns the nearest hit of a world-space ray on the finest level of any instance. */
  async raycastExact(ray: Ray | Raycaster): Promise<InstanceExactHit | null> {
    this.#streamer.throwIfDisposed()
    this.updateWorldMatrix(true, false)
    const segment = createRaySegment(ray)
    // The list is complete before the first `await`, after which instances may move.
    const candidates = [...this.#controller.listInstancesAlongRay(segment.ray, segment.far)]
    let nearestHit: InstanceExactHit | null = null
    for (const { instanceId, distance, matrixWorld } of candidates) {
      if (distance > segment.far) break
      const hit = await this.#streamer.raycastExact(segment, () => matrixWorld)
      if (!hit) continue
      nearestHit = { ...hit, instanceId }
      segment.far = hit.distance
    }
    return nearestHit
  }

  /** Returns the geometry of one instance. See `ClusteredMesh.toGeometry`. */
  toGeometry(options: GeometryOptions): Promise<BufferGeometry> {
    return this.#streamer.toGeometry(options)
  }

  /** The clone shares the pages, requests and materials, and has its own instances. It must be disposed separately. */
  override clone(recursive?: boolean): this {
    this.#streamer.throwIfDisposed()
    const options = { count: this.#controller.capacity, material: this.material }
    const clone = new InstancedClusteredMesh(this.#streamer.renderAsset, this.#controllerFactory, options)
    return clone.copy(this, recursive) as this
  }

  /** Copies everything except the build. Instances beyond this mesh's capacity are omitted. */
  override copy(source: this, recursive?: boolean): this {
    // `InstancedMesh.copy` would replace the instance attributes with ones of the source's capacity.
    Mesh.prototype.copy.call(this, source, recursive)
    this.geometry = this.#streamer.geometry
    this.#controller.copyInstances(source)
    this.boundingBox = null
    this.boundingSphere = null
    this.#copySettings(source)
    this.#streamer.manualErrorScale = source.#streamer.manualErrorScale
    return this
  }

  /** Aborts requests and frees memory, once all clones are disposed too. It does not dispose the caller's material. */
  override dispose(): this {
    if (this.#streamer.isDisposed) return this
    this.#controller.dispose()
    this.#streamer.dispose()
    super.dispose()
    return this
  }

  #copySettings(source: Partial<Settings & InstanceSettings>): void {
    copySettings(this, source)
    this.minDistance = source.minDistance ?? 0
    this.maxDistance = source.maxDistance ?? Number.POSITIVE_INFINITY
    this.minPixelRadius = source.minPixelRadius ?? 0
  }
}
