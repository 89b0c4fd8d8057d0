// The queries that fetch more pages than the views have: exact raycasts and geometry export. This loads on demand.
import { BufferAttribute, BufferGeometry, type Matrix4, type Mesh, type Ray, type Vector3 } from "three"
import type { QueryHandle, WeldedMesh } from "../bindings/core.ts"
import {
  QUERY_FAILED,
  QUERY_PENDING,
  QUERY_TOO_LARGE,
  WELD_ALL_ATTRIBUTES,
  WELD_POSITIONS_ONLY,
} from "../bindings/layout.ts"
import { createDisposedError } from "../net/stream-error.ts"
import type { Asset } from "../streaming/asset.ts"
import { createLocalRay, createSurfaceHits, type SurfaceHit } from "./raycast.ts"

export interface ExactHit extends SurfaceHit {
  /** The position in source coordinates, at full precision. */
  point: Vector3
  worldPoint: Vector3
}

export interface GeometryOptions {
  /** The maximum deviation from the source surface, in source units. 0 selects the finest level. */
  error: number
  /** Whether to omit normals, UVs and colors, so that triangles also share vertices across seams. */
  positionsOnly?: boolean
}

/** @internal Polls a query between frames, for as long as the mesh that started it exists. */
export interface QueryMonitor {
  readonly isDisposed: boolean
  waitUntil(isDone: () => boolean): Promise<void>
}

/**
 * Fetches the pages of `query`, returns `readResult()`, and destroys the query. If the pages have too many triangles,
 * it throws a `RangeError` with the message `sizeError`.
 */
async function runQuery<Result>(
  asset: Asset,
  monitor: QueryMonitor,
  query: QueryHandle,
  sizeError: string,
  readResult: () => Result,
): Promise<Result> {
  const { core, context } = asset
  context.syncClock()
  context.requestDispatcher.dispatchRequests()
  try {
    await monitor.waitUntil(() => core.getQueryState(query) !== QUERY_PENDING)
    if (monitor.isDisposed) throw createDisposedError()
    const state = core.getQueryState(query)
    if (state === QUERY_FAILED) throw asset.getFailureReason()
    if (state === QUERY_TOO_LARGE) throw new RangeError(sizeError)
    return readResult()
  } finally {
    // Destroying an asset destroys its queries.
    if (!asset.isDisposed) core.destroyQuery(query)
    context.scheduleUpdate()
  }
}

/** @internal Returns all hits of `worldRay` on the finest level. `matrixWorld` is that of `mesh` or of an instance. */
export async function raycastFinestLevel(
  asset: Asset,
  monitor: QueryMonitor,
  mesh: Mesh,
  matrixWorld: Matrix4,
  worldRay: Ray,
): Promise<ExactHit[]> {
  const { core } = asset
  // The mesh may move while the pages are being fetched.
  const localToWorld = matrixWorld.clone()
  const localRay = createLocalRay(worldRay, localToWorld)
  const query = core.createRayQuery(asset.handle, localRay)
  const sizeError = "raycastExact: the pages along the ray exceed the limit of about 12,000,000 triangles."
  const rayHits = await runQuery(asset, monitor, query, sizeError, () => core.getQueryHits(query))
  return createSurfaceHits(asset, mesh, localRay, rayHits).map((hit) => {
    const worldPoint = hit.point.clone().applyMatrix4(localToWorld)
    return { ...hit, distance: worldPoint.distanceTo(worldRay.origin), worldPoint, point: hit.point.add(asset.origin) }
  })
}

function createGeometry({ materialEnds, indices, attributes }: WeldedMesh): BufferGeometry {
  const geometry = new BufferGeometry()
  let start = 0
  for (const [materialIndex, end] of materialEnds.entries()) {
    geometry.addGroup(start, end - start, materialIndex)
    start = end
  }
  geometry.setIndex(new BufferAttribute(indices, 1))
  for (const { name, values, componentCount } of attributes)
    geometry.setAttribute(name, new BufferAttribute(values, componentCount))
  return geometry
}

/** @internal Implements `toGeometry`. */
export async function extractGeometry(
  asset: Asset,
  monitor: QueryMonitor,
  options: GeometryOptions,
): Promise<BufferGeometry> {
  const { error, positionsOnly = false } = options ?? {}
  if (!(error >= 0)) throw new TypeError(`toGeometry: option "error" must be a number of at least 0, got ${error}.`)
  const { core } = asset
  const query = core.createSurfaceQuery(asset.handle, error)
  const sizeError = `toGeometry: error=${error} exceeds the limit of about 12,000,000 triangles. Increase "error".`
  const weldMode = positionsOnly ? WELD_POSITIONS_ONLY : WELD_ALL_ATTRIBUTES
  const mesh = await runQuery(asset, monitor, query, sizeError, () => core.weldQuery(query, asset.info, weldMode))
  return createGeometry(mesh)
}
