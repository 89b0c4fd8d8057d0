// The interface between the library and a three.js renderer. js/webgl and js/webgpu each implement it, so no other code
// depends on the type of the renderer.
import type { BufferGeometry, Camera, Object3D } from "three"
import type { DrawMode } from "../streaming/options.ts"
import type { GpuBuffers, VertexAttribute } from "./gpu-buffers.ts"
import type { InstanceBackend, InstanceSource } from "./instance-backend.ts"
import type { PassState, Renderer } from "./pass-state.ts"
import type { TileStore, TileTables } from "./tile-store.ts"

export type { Renderer }

/** There is one adapter for each renderer. Its `PassState` is valid from `beginPass` to the end of that pass. */
export interface RendererAdapter extends PassState {
  /** Whether a geometry can receive new attributes during a shadow pass. If not, that pass skips the mesh. */
  readonly canAttachInShadowPass: boolean
  /** Whether one draw serves all sub-cameras of an `ArrayCamera`, so that they must share a cut. */
  readonly sharesSubCameraCut: boolean

  /** Starts a pass of `mesh` with `camera`. Returns the camera for which the cut is to be selected. */
  beginPass(mesh: Object3D, camera: Camera): Camera
  /** Makes the renderer use attributes that `geometry` received after the current render built its render list. */
  refreshGeometry(geometry: BufferGeometry, camera: Camera): void

  /** Creates an empty vertex arena. Returns undefined while the GPU context is lost. */
  createBuffers(attributes: readonly VertexAttribute[], drawMode: DrawMode): GpuBuffers | undefined
  /** Creates the GPU storage of a virtual texture. Only a build with `tiles` may call it. */
  createTileStore(tables: TileTables): TileStore
  /** Creates the object that submits the draws of one instanced mesh. */
  createInstanceBackend(source: InstanceSource): InstanceBackend
}

/** Returns a new adapter, or undefined if `renderer` is of another type. */
export type AdapterFactory = (renderer: Renderer) => RendererAdapter | undefined

const factories = new Set<AdapterFactory>()
const adapters = new WeakMap<Renderer, RendererAdapter>()

/** Adds support for one type of renderer. Registering the same factory again has no effect. */
export function registerAdapterFactory(factory: AdapterFactory): void {
  factories.add(factory)
}

/** Returns the adapter of `renderer`, which the first call creates. */
export function getRendererAdapter(renderer: Renderer): RendererAdapter {
  return adapters.get(renderer) ?? createAdapter(renderer)
}

function createAdapter(renderer: Renderer): RendererAdapter {
  for (const factory of factories) {
    const adapter = factory(renderer)
    if (!adapter) continue
    adapters.set(renderer, adapter)
    return adapter
  }
  throw new Error('Theia: "renderer" is not a WebGLRenderer. For a WebGPURenderer, import from "three-theia/webgpu".')
}
