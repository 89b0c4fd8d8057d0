import type { ArrayCamera, Camera, Object3D, Vector4 } from "three"
import type { ClippingGroup, WebGPURenderer } from "three/webgpu"
import { ALL_MATERIAL_FLAGS, MATERIAL_NO_UVS, MATERIAL_OPAQUE, MATERIAL_SINGLE_SIDED } from "../bindings/layout.ts"
import type { InstanceViewSet } from "../instancing/instance-view-set.ts"
import type { GpuBuffers, VertexAttribute } from "../render/gpu-buffers.ts"
import type { InstanceBackend } from "../render/instance-backend.ts"
import type { Renderer, RendererAdapter } from "../render/renderer-adapter.ts"
import type { TileStore, TileTables } from "../render/tile-store.ts"
import { WebGPUArenaBuffers } from "./arena-buffers.ts"
import { FrustumUnionCamera } from "./frustum-union-camera.ts"
import { WebGPUInstanceBackend } from "./instance-backend.ts"
import { getEnclosingCamera, getSubCameraPixelRatio, RenderObjectOverride } from "./three-internals.ts"
import { WebGPUTileStore } from "./tile-textures.ts"

/** Back-face and occlusion culling are valid only from one eye. */
const MULTI_EYE_FLAG_MASK = ALL_MATERIAL_FLAGS & ~(MATERIAL_SINGLE_SIDED | MATERIAL_OPAQUE)

const unionCameras = new WeakMap<ArrayCamera, FrustumUnionCamera>()

/** Returns undefined if no frustum contains all sub-cameras. */
function fitUnionCamera(arrayCamera: ArrayCamera): FrustumUnionCamera | undefined {
  let unionCamera = unionCameras.get(arrayCamera)
  if (!unionCamera) {
    unionCamera = new FrustumUnionCamera()
    unionCameras.set(arrayCamera, unionCamera)
  }
  return unionCamera.fitSubCameras(arrayCamera) ? unionCamera : undefined
}

/** The `AdapterFactory` for a `WebGPURenderer`, with either its WebGPU backend or its WebGL fallback. */
export function createWebGPUAdapter(renderer: Renderer): RendererAdapter | undefined {
  return "isRenderer" in renderer ? new WebGPUAdapter(renderer as WebGPURenderer) : undefined
}

function isInClippingGroup(mesh: Object3D): boolean {
  for (let ancestor = mesh.parent; ancestor; ancestor = ancestor.parent) {
    const group = ancestor as ClippingGroup
    if (group.isClippingGroup && group.enabled && group.clippingPlanes.length > 0) return true
  }
  return false
}

class WebGPUAdapter implements RendererAdapter {
  readonly canAttachInShadowPass = true
  readonly sharesSubCameraCut = true
  frameId = 0
  hasClippingPlanes = false
  materialFlagMask: number = ALL_MATERIAL_FLAGS
  readonly #renderer: WebGPURenderer
  #subCameraViewport: Vector4 | undefined
  /** Created for the first instanced mesh, so that a renderer without one is never modified. */
  #renderObjectOverride: RenderObjectOverride | undefined

  constructor(renderer: WebGPURenderer) {
    this.#renderer = renderer
  }

  get canvas(): HTMLCanvasElement {
    return this.#renderer.domElement
  }

  beginPass(mesh: Object3D, camera: Camera): Camera {
    this.frameId = this.#renderer.info.calls
    this.hasClippingPlanes = isInClippingGroup(mesh)
    this.#subCameraViewport = undefined
    this.materialFlagMask = ALL_MATERIAL_FLAGS
    const arrayCamera = camera as ArrayCamera
    if (!arrayCamera.isArrayCamera) return camera
    const unionCamera = fitUnionCamera(arrayCamera)
    this.#subCameraViewport = (unionCamera ?? arrayCamera.cameras[0])?.viewport
    this.materialFlagMask = unionCamera ? MULTI_EYE_FLAG_MASK : MATERIAL_NO_UVS
    return unionCamera ?? camera
  }

  get hasRenderTarget(): boolean {
    return !!this.#renderer.getRenderTarget()
  }

  get viewerCamera(): Camera | undefined {
    return getEnclosingCamera(this.#renderer)
  }

  getViewport(target: Vector4): void {
    const renderer = this.#renderer
    const renderTarget = renderer.getRenderTarget()
    const subCameraViewport = this.#subCameraViewport
    if (subCameraViewport) target.copy(subCameraViewport).multiplyScalar(getSubCameraPixelRatio(renderer)).floor()
    else if (renderTarget) target.copy(renderTarget.viewport)
    else renderer.getViewport(target).multiplyScalar(renderer.getPixelRatio()).floor()
  }

  /** This renderer reads a geometry's attributes after `onBeforeRender`, so there is nothing to do. */
  refreshGeometry(): void {}

  /** This renderer has no multi-draw, so the draw mode is always "compact". */
  createBuffers(attributes: readonly VertexAttribute[]): GpuBuffers {
    return new WebGPUArenaBuffers(attributes)
  }

  createTileStore(tables: TileTables): TileStore {
    return new WebGPUTileStore(this.#renderer, tables)
  }

  /** The compute passes require the entire `InstanceViewSet`, which is the only `InstanceSource`. */
  createInstanceBackend(viewSet: InstanceViewSet): InstanceBackend {
    this.#renderObjectOverride ??= new RenderObjectOverride(this.#renderer)
    return new WebGPUInstanceBackend(this.#renderer, this.#renderObjectOverride, viewSet)
  }
}
