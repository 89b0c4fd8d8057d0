import type { BufferGeometry, Matrix4, Ray, Raycaster } from "three"
import type { CoreStats, ViewHandle } from "../bindings/core.ts"
import { createEmptyStats } from "../bindings/core-stats.ts"
import { createDisposedError } from "../net/stream-error.ts"
import type { ExactHit, GeometryOptions } from "../picking/queries.ts"
import type { ArenaGeometry } from "../render/arena-geometry.ts"
import type { RenderAsset } from "../render/render-asset.ts"
import { createStats, type Stats } from "../render/stats.ts"
import type { ViewSet } from "../render/view-set.ts"
import { LoadMonitor } from "./load-monitor.ts"

/** A ray in world space, and the range of distances in which hits count. */
export interface RaySegment {
  ray: Ray
  near: number
  far: number
}

/** Copies the ray, because the caller may reuse it while an asynchronous query is in progress. */
export function createRaySegment(source: Ray | Raycaster): RaySegment {
  const { near = 0, far = Number.POSITIVE_INFINITY } = source as Raycaster
  const ray = "ray" in source ? source.ray : source
  return { ray: ray.clone(), near, far }
}

/** Implements the members that `ClusteredMesh` and `InstancedClusteredMesh` have in common, for one mesh. */
export class MeshStreamer {
  readonly renderAsset: RenderAsset
  readonly viewSet: ViewSet
  /** The mesh's own geometry. `Mesh.copy` replaces the mesh's field with that of the source. */
  readonly geometry: ArenaGeometry
  /** The value that was assigned to the mesh's `errorScale`. It applies while `budget` is false. */
  manualErrorScale = 1
  readonly #monitor: LoadMonitor

  constructor(renderAsset: RenderAsset, viewSet: ViewSet) {
    this.renderAsset = renderAsset
    this.viewSet = viewSet
    this.geometry = viewSet.mesh.geometry
    this.#monitor = new LoadMonitor(viewSet, renderAsset.materialSet)
  }

  get isDisposed(): boolean {
    return this.viewSet.isDisposed
  }

  throwIfDisposed(): void {
    if (this.isDisposed) throw createDisposedError()
  }

  /** `viewHandle` matters only for a frozen view, whose cut keeps the error scale that it was selected with. */
  getErrorScale(viewHandle?: ViewHandle): number {
    return this.viewSet.mesh.budget ? this.#getCoreStats(viewHandle).errorScale : this.manualErrorScale
  }

  /** Without `viewHandle`, the counts that describe a cut are zero. */
  getStats(viewHandle?: ViewHandle): Stats {
    return createStats(this.viewSet.mesh, this.renderAsset, this.#getCoreStats(viewHandle))
  }

  setMemoryBudget(budgetBytes: number): void {
    const { context } = this.renderAsset.asset
    context.memoryBudget = budgetBytes
    context.scheduleUpdate()
  }

  async waitUntilSettled(): Promise<void> {
    this.throwIfDisposed()
    this.viewSet.syncViews()
    return this.#monitor.waitUntilSettled()
  }

  /** Returns the nearest hit on the finest level. `getMatrixWorld` is called once the query's code has loaded. */
  async raycastExact({ ray, near, far }: RaySegment, getMatrixWorld: () => Matrix4): Promise<ExactHit | null> {
    const { raycastFinestLevel } = await this.#loadQueries()
    const { asset } = this.renderAsset
    const hits = await raycastFinestLevel(asset, this.#monitor, this.viewSet.mesh, getMatrixWorld(), ray)
    hits.sort((a, b) => a.distance - b.distance)
    return hits.find(({ distance }) => distance >= near && distance <= far) ?? null
  }

  async toGeometry(options: GeometryOptions): Promise<BufferGeometry> {
    const { extractGeometry } = await this.#loadQueries()
    return extractGeometry(this.renderAsset.asset, this.#monitor, options)
  }

  /** Frees the mesh's views, and the asset too if no clone uses it. */
  dispose(): void {
    this.geometry.dispose()
    this.viewSet.dispose()
    this.#monitor.dispose()
  }

  /** A disposed mesh reports zeros, even if a clone still uses its asset. */
  #getCoreStats(viewHandle: ViewHandle | undefined): CoreStats {
    return this.isDisposed ? createEmptyStats() : this.renderAsset.asset.getStats(viewHandle)
  }

  async #loadQueries(): Promise<typeof import("../picking/queries.ts")> {
    const queries = await import("../picking/queries.ts")
    this.throwIfDisposed()
    return queries
  }
}
