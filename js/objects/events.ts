import type { Object3DEventMap } from "three"
import type { ErrorKind, StreamError } from "../net/stream-error.ts"

/** The events that both mesh classes add to those of an `Object3D`. */
export interface MeshEvents {
  /** Another render would produce a different image. */
  change: object
  /** The views require `total` pages and directory blocks, of which `loaded` are resident. */
  progress: { loaded: number; total: number }
  /** Every view has reached its target error. */
  settled: object
  /** A request has failed. The mesh continues to draw, and retries transient failures. */
  error: { error: StreamError; cause: ErrorKind }
}

export interface ClusteredMeshEventMap extends Object3DEventMap, MeshEvents {}
