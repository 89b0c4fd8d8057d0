// Writers of the structs in wasm/geometry, which the core and instancing modules both take.
import * as layout from "./layout.ts"
import type { Address, MemoryView } from "./memory-view.ts"

export interface Point {
  readonly x: number
  readonly y: number
  readonly z: number
}

/** A three.js `Ray` has this shape. `direction` has unit length. */
export interface RayDef {
  readonly origin: Point
  readonly direction: Point
}

/** A camera and the mesh that it views. Matrices are column-major. Per-frame callers should reuse one object. */
export interface CameraDef {
  /** The mesh's model space to world space. */
  modelMatrix: ArrayLike<number>
  /** World space to view space. */
  viewMatrix: ArrayLike<number>
  projectionMatrix: ArrayLike<number>
  widthPx: number
  heightPx: number
  /** The camera's near distance, which cannot be recovered from an oblique projection. */
  near: number
}

export function getCoordinates({ x, y, z }: Point): number[] {
  return [x, y, z]
}

export function writeRay(memory: MemoryView, address: Address, ray: RayDef): void {
  memory.setFloat64s(address, layout.RAY_ORIGIN, getCoordinates(ray.origin))
  memory.setFloat64s(address, layout.RAY_DIRECTION, getCoordinates(ray.direction))
}

/**
 * Writes a `Camera` whose `model_view` is the model matrix. The module applies `viewMatrix`, which the caller writes.
 */
export function writeCamera({ float64 }: MemoryView, address: Address, camera: CameraDef): void {
  float64.set(camera.modelMatrix, (address + layout.CAMERA_MODEL_VIEW) >>> 3)
  float64.set(camera.projectionMatrix, (address + layout.CAMERA_PROJECTION) >>> 3)
  float64[(address + layout.CAMERA_WIDTH_PX) >>> 3] = camera.widthPx
  float64[(address + layout.CAMERA_HEIGHT_PX) >>> 3] = camera.heightPx
  float64[(address + layout.CAMERA_NEAR) >>> 3] = camera.near
}
