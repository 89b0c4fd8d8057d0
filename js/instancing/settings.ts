// The public types that only an `InstancedClusteredMesh` has.
import type { Stats } from "../render/stats.ts"

/** The options that are also fields of the mesh, in addition to those of a `ClusteredMesh`. */
export interface InstanceSettings {
  /** An instance is culled if its center is nearer to the camera than this distance, in world units. */
  minDistance: number
  /** An instance is culled if its center is at this distance from the camera or farther, in world units. */
  maxDistance: number
  /** An instance is culled if its bounding sphere has a smaller radius on screen, in device pixels. */
  minPixelRadius: number
}

/** The counts of triangles and clusters are sums over all instances. */
export interface InstancedStats extends Stats {
  /** The number of instances that are not culled. */
  drawnInstances: number
  /** The number of instances that are drawn with a dedicated cut. */
  ownCuts: number
  /** The number of draw calls for each material. */
  batches: number
}
