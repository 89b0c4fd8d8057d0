export type { InstancedStats } from "./instancing/settings.ts"
export { FetchPool, type PoolClient, type Run, type Ticket } from "./net/fetch-pool.ts"
export type { Fetch } from "./net/http-client.ts"
export { type ErrorKind, StreamError } from "./net/stream-error.ts"
export { ClusteredMesh } from "./objects/clustered-mesh.ts"
export type { ClusteredMeshEventMap } from "./objects/events.ts"
export { InstancedClusteredMesh, type InstancedClusteredMeshOptions } from "./objects/instanced-clustered-mesh.ts"
export { ClusteredMeshLoader } from "./objects/loader.ts"
export type { ExactHit, GeometryOptions } from "./picking/queries.ts"
export type { SurfaceHit } from "./picking/raycast.ts"
export type { NetworkStats, Stats } from "./render/stats.ts"
export { StreamContext } from "./streaming/context.ts"
export type {
  ClusteredMeshOptions,
  DebugColour,
  OcclusionOptions,
  SchedulerOptions,
  Settings,
} from "./streaming/options.ts"
export { PageDecoder, type PageDecoderOptions } from "./streaming/page-decoder.ts"
