import type { BufferGeometry, Camera, Object3D, Vector4, WebGLRenderer } from "three"
import { ALL_MATERIAL_FLAGS } from "../bindings/layout.ts"
import type { GpuBuffers, VertexAttribute } from "../render/gpu-buffers.ts"
import type { InstanceBackend, InstanceSource } from "../render/instance-backend.ts"
import type { Renderer, RendererAdapter } from "../render/renderer-adapter.ts"
import type { TileStore, TileTables } from "../render/tile-store.ts"
import type { DrawMode } from "../streaming/options.ts"
import { WebGLArenaBuffers } from "./arena-buffers.ts"
import { registerAttributesDuringRender } from "./three-internals.ts"

// A pass is synchronous and the renderer is unknown until the first one, so a mesh loads these modules beforehand.
let tileTexturesModule: typeof import("./tile-textures.ts")
let instanceBuffersModule: typeof import("./instance-buffers.ts")

/** Loads the code that `createTileStore` requires. */
export async function loadWebGLTileSupport(): Promise<void> {
  tileTexturesModule = await import("./tile-textures.ts")
}

/** Loads the code that `createInstanceBackend` requires. */
export async function loadWebGLInstanceSupport(): Promise<void> {
  instanceBuffersModule = await import("./instance-buffers.ts")
}

/** The `AdapterFactory` for a `WebGLRenderer`, which is the only renderer without the flag `isRenderer`. */
export function createWebGLAdapter(renderer: Renderer): RendererAdapter | undefined {
  return "isRenderer" in renderer ? undefined : new WebGLAdapter(renderer)
}

class WebGLAdapter implements RendererAdapter {
  /** Attaching requires a nested render, which is impossible in a shadow pass. */
  readonly canAttachInShadowPass = false
  readonly sharesSubCameraCut = false
  /** `onBeforeShadow` receives that camera. */
  readonly viewerCamera = undefined
  readonly materialFlagMask = ALL_MATERIAL_FLAGS
  readonly #renderer: WebGLRenderer

  constructor(renderer: WebGLRenderer) {
    this.#renderer = renderer
  }

  get canvas(): HTMLCanvasElement {
    return this.#renderer.domElement
  }

  /** The renderer itself holds all per-pass state. */
  beginPass(_mesh: Object3D, camera: Camera): Camera {
    return camera
  }

  get frameId(): number {
    return this.#renderer.info.render.frame
  }

  get hasRenderTarget(): boolean {
    return !!this.#renderer.getRenderTarget()
  }

  get hasClippingPlanes(): boolean {
    return this.#renderer.clippingPlanes.length > 0
  }

  getViewport(target: Vector4): void {
    this.#renderer.getCurrentViewport(target)
  }

  refreshGeometry(geometry: BufferGeometry, camera: Camera): void {
    registerAttributesDuringRender(this.#renderer, geometry, camera)
  }

  createBuffers(attributes: readonly VertexAttribute[], drawMode: DrawMode): GpuBuffers | undefined {
    const gl = this.#renderer.getContext() as WebGL2RenderingContext
    return gl.isContextLost() ? undefined : new WebGLArenaBuffers(gl, attributes, drawMode)
  }

  createTileStore(tables: TileTables): TileStore {
    return tileTexturesModule.createWebGLTileStore(this.#renderer, tables)
  }

  createInstanceBackend(source: InstanceSource): InstanceBackend {
    return instanceBuffersModule.createWebGLInstanceBackend(this.#renderer, source)
  }
}
