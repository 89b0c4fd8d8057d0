// Intersects rays with the resident pages.
import { BackSide, DoubleSide, type Intersection, Matrix4, type Mesh, Ray, Vector2, Vector3 } from "three"
import type { RayHit, ViewHandle } from "../bindings/core.ts"
import type { Asset } from "../streaming/asset.ts"

/** The intersection that three.js returns for a `Mesh`, without face and vertex indices, which change with the cut. */
export interface SurfaceHit extends Intersection {
  /** The interpolated normal in the mesh's local space, flipped to face the ray's origin. */
  normal: Vector3
  materialIndex: number
}

const inverseMatrix = new Matrix4()

/** @internal Returns `worldRay` in the local space of an object whose world matrix is `matrixWorld`. */
export function createLocalRay(worldRay: Ray, matrixWorld: Matrix4): Ray {
  return new Ray().copy(worldRay).applyMatrix4(inverseMatrix.copy(matrixWorld).invert())
}

/** @internal Converts the hits on the sides that the materials draw. `point` is in local space, and `distance` is 0. */
export function createSurfaceHits(asset: Asset, mesh: Mesh, localRay: Ray, rayHits: RayHit[]): SurfaceHit[] {
  const hasUvs = asset.vertexAttributes.some(({ name }) => name === "uv")
  const hits: SurfaceHit[] = []
  for (const rayHit of rayHits) {
    const { materialIndex } = rayHit
    const material = Array.isArray(mesh.material) ? mesh.material[materialIndex] : mesh.material
    if (!material) continue
    const faceNormal = new Vector3().fromArray(rayHit.faceNormal)
    const isBackFace = faceNormal.dot(localRay.direction) > 0
    if (material.side !== DoubleSide && isBackFace !== (material.side === BackSide)) continue

    const normal = new Vector3().fromArray(rayHit.normal).normalize()
    if (normal.dot(localRay.direction) > 0) normal.negate()
    const point = new Vector3().fromArray(rayHit.point)
    const face = { a: 0, b: 0, c: 0, normal: faceNormal.normalize(), materialIndex }
    const hit: SurfaceHit = { distance: 0, point, normal, face, materialIndex, object: mesh }
    if (hasUvs) hit.uv = new Vector2().fromArray(rayHit.uv)
    hits.push(hit)
  }
  return hits
}

/**
 * @internal Intersects `worldRay` with the cut of a view, or without one, with the finest resident pages. `matrixWorld`
 * is that of `mesh`, or of one of its instances.
 */
export function raycastResidentPages(
  asset: Asset,
  viewHandle: ViewHandle | undefined,
  mesh: Mesh,
  matrixWorld: Matrix4,
  worldRay: Ray,
): SurfaceHit[] {
  const localRay = createLocalRay(worldRay, matrixWorld)
  const hits = createSurfaceHits(asset, mesh, localRay, asset.core.raycast(asset.handle, viewHandle, localRay))
  for (const hit of hits) {
    hit.point.applyMatrix4(matrixWorld)
    hit.distance = hit.point.distanceTo(worldRay.origin)
  }
  return hits
}
