// Connects an instanced mesh's render callbacks to its views, and to the `InstanceBackend` of the current renderer.
import type { Camera, Material, Scene } from "three"
import { ArenaGeometry, SKIP_DRAW_COUNT } from "../render/arena-geometry.ts"
import type { GpuBuffers } from "../render/gpu-buffers.ts"
import type { InstanceBackend } from "../render/instance-backend.ts"
import { getRendererAdapter, type Renderer, type RendererAdapter } from "../render/renderer-adapter.ts"
import { installRenderCallback } from "../render/three-internals.ts"
import type { InstanceViewSet } from "./instance-view-set.ts"

/** A geometry whose attributes the backend supplies, so that they can include its instance buffer. */
export class InstancedArenaGeometry extends ArenaGeometry {
  backend: InstanceBackend | undefined

  override attach(buffers: GpuBuffers): void {
    super.attach(buffers)
    if (this.backend) this.attributes = this.backend.getGeometryAttributes(buffers)
  }
}

export class InstanceRenderer {
  readonly #viewSet: InstanceViewSet
  readonly #geometry: InstancedArenaGeometry
  /** The adapter that created the geometry's backend. */
  #adapter: RendererAdapter | undefined

  constructor(viewSet: InstanceViewSet, geometry: InstancedArenaGeometry) {
    this.#viewSet = viewSet
    this.#geometry = geometry
  }

  /** Implements the mesh's `update` method. */
  update(camera: Camera, renderer: Renderer): void {
    this.#prepareBackend(renderer)
    this.#viewSet.update(camera, renderer)
  }

  installCallbacks(): void {
    const viewSet = this.#viewSet
    const geometry = this.#geometry
    const { mesh } = viewSet
    installRenderCallback(mesh, "onBeforeRender", (renderer, scene: Scene, camera: Camera, _geometry, material) => {
      const backend = this.#prepareBackend(renderer)
      if (!viewSet.isDisposed) {
        // The drawn instances must follow their matrices and colors even while the selection is frozen.
        viewSet.instanceSet.sync(mesh)
        viewSet.beginRenderPass(renderer, scene, camera, material)
      }
      geometry.drawRange.count = SKIP_DRAW_COUNT
      backend.beginDraw(material)
    })
    installRenderCallback(
      mesh,
      "onAfterRender",
      (_renderer, scene: Scene, camera: Camera, _geometry, material, group) => {
        geometry.backend?.endDraw(scene, camera, material, group)
      },
    )
    installRenderCallback(
      mesh,
      "onBeforeShadow",
      (renderer, _mesh, viewerCamera: Camera, lightCamera: Camera, _geometry, depthMaterial: Material) => {
        this.#prepareBackend(renderer)
        if (!viewSet.isDisposed) {
          viewSet.viewerCamera = viewerCamera
          viewSet.instanceSet.sync(mesh)
          viewSet.beginShadowPass(renderer, lightCamera, depthMaterial)
        }
        geometry.drawRange.count = SKIP_DRAW_COUNT
      },
    )
    installRenderCallback(
      mesh,
      "onAfterShadow",
      (_renderer, _mesh, _viewerCamera, lightCamera: Camera, _geometry, depthMaterial: Material, group) => {
        geometry.backend?.endShadowDraw(lightCamera, depthMaterial, group)
      },
    )
  }

  dispose(): void {
    this.#geometry.backend?.dispose()
    this.#geometry.backend = undefined
    this.#adapter = undefined
  }

  /**
   * Returns the backend for `renderer`, which replaces that of any other renderer, and sets `isGpuDriven`. A disposed mesh
   * has a backend too, which allocates nothing and suppresses the renderer's own draw.
   */
  #prepareBackend(renderer: Renderer): InstanceBackend {
    const adapter = getRendererAdapter(renderer)
    let { backend } = this.#geometry
    if (!backend || adapter !== this.#adapter) {
      backend?.dispose()
      backend = adapter.createInstanceBackend(this.#viewSet)
      this.#geometry.backend = backend
      this.#adapter = adapter
    }
    this.#viewSet.isGpuDriven = backend.canSelectOnGpu()
    return backend
  }
}
