// Draws an instanced mesh with WebGPURenderer, by submitting proxies in place of the mesh.
import type { BufferAttribute, Camera, GeometryGroup, Material, Scene } from "three"
import type { WebGPURenderer } from "three/webgpu"
import type { InstanceView } from "../instancing/instance-view.ts"
import type { InstanceViewSet } from "../instancing/instance-view-set.ts"
import type { GpuBuffers } from "../render/gpu-buffers.ts"
import type { InstanceBackend } from "../render/instance-backend.ts"
import { applyShadowBias, removeShadowBias } from "../render/shadow-bias.ts"
import { BatchedDrawStrategy, RecordArray } from "./batched-draw-strategy.ts"
import { deferDispose } from "./defer-dispose.ts"
import type { DrawStrategy } from "./draw-strategy.ts"
import { IndirectDrawStrategy } from "./indirect-draw-strategy.ts"
import type { DrawArguments, RenderObjectOverride } from "./three-internals.ts"

/** This many matrices fill the largest storage buffer that every device supports, which is 128 MiB. */
const MAX_GPU_DRIVEN_INSTANCES = 2 ** 21

/** three.js builds a wireframe from an index array in main memory, which the compute passes do not write. */
function hasWireframe(material: Material | Material[] | null | undefined): boolean {
  return Array.isArray(material) ? material.some(hasWireframe) : !!(material as { wireframe?: boolean })?.wireframe
}

export class WebGPUInstanceBackend implements InstanceBackend {
  readonly #renderer: WebGPURenderer
  readonly #override: RenderObjectOverride
  readonly #viewSet: InstanceViewSet
  /** Created for the first `BatchedDrawStrategy`. */
  #records: RecordArray | undefined

  constructor(renderer: WebGPURenderer, override: RenderObjectOverride, viewSet: InstanceViewSet) {
    this.#renderer = renderer
    this.#override = override
    this.#viewSet = viewSet
    override.setCustomDraw(viewSet.mesh, (drawArguments) => this.#drawBoundView(drawArguments))
  }

  canSelectOnGpu(): boolean {
    const { mesh, instanceSet, requiresCpuSelection } = this.#viewSet
    return (
      !requiresCpuSelection &&
      !hasWireframe(mesh.material) &&
      instanceSet.capacity <= MAX_GPU_DRIVEN_INSTANCES &&
      this.#renderer.hasFeature("indirect-first-instance")
    )
  }

  /** The instance data is in the proxies, so the mesh's geometry has only the arena's attributes. */
  getGeometryAttributes(buffers: GpuBuffers): Record<string, BufferAttribute> {
    return buffers.attributes
  }

  beginDraw(): void {
    this.#override.beginDraw(this.#viewSet.mesh)
  }

  endDraw(scene: Scene, camera: Camera, material: Material, group: GeometryGroup | null): void {
    this.#override.endDraw(this.#viewSet.mesh, scene, camera, material, group)
  }

  /** The override has already drawn the shadow pass. */
  endShadowDraw(): void {}

  dispose(): void {
    for (const view of this.#viewSet.listInstanceViews()) {
      view.drawState?.dispose()
      view.drawState = undefined
    }
    this.#records = undefined
  }

  #drawBoundView(drawArguments: DrawArguments): void {
    const { scene, camera, material, group } = drawArguments
    const { mesh, boundView } = this.#viewSet
    const { buffers } = mesh.geometry
    if (!boundView || !buffers) return
    const { overrideMaterial } = scene
    if (this.#viewSet.isGpuDriven && material.allowOverride && hasWireframe(overrideMaterial)) this.#fallBackToCpu()
    let strategy = this.#getStrategy(boundView, buffers)
    if (!strategy.prepare()) {
      this.#fallBackToCpu()
      strategy = this.#getStrategy(boundView, buffers)
      strategy.prepare()
    }
    if (overrideMaterial && boundView.isShadow && mesh.receiveShadow)
      applyShadowBias(mesh, boundView, camera, overrideMaterial)
    strategy.draw(material, group?.materialIndex, (proxy) => this.#override.drawMesh(proxy, drawArguments))
    removeShadowBias()
  }

  #fallBackToCpu(): void {
    this.#viewSet.isGpuDriven = false
    this.#viewSet.requiresCpuSelection = true
  }

  /** Returns the view's strategy, which is replaced if the selection mode, the buffers or the presence of colors changed. */
  #getStrategy(view: InstanceView, buffers: GpuBuffers): DrawStrategy {
    const { mesh, isGpuDriven } = this.#viewSet
    view.syncSelectionMode()
    const oldStrategy = view.drawState as DrawStrategy | undefined
    if (oldStrategy) {
      const hasSameMode = oldStrategy instanceof IndirectDrawStrategy === isGpuDriven
      if (hasSameMode && oldStrategy.buffers === buffers && oldStrategy.hasColors === !!mesh.instanceColor)
        return oldStrategy
      deferDispose(oldStrategy)
    }
    const strategy = this.#createStrategy(view, buffers)
    view.drawState = strategy
    return strategy
  }

  #createStrategy(view: InstanceView, buffers: GpuBuffers): DrawStrategy {
    const viewSet = this.#viewSet
    if (viewSet.isGpuDriven) return new IndirectDrawStrategy(this.#renderer, viewSet, view, buffers)
    this.#records ??= new RecordArray(viewSet.module)
    return new BatchedDrawStrategy(viewSet.mesh, view, buffers, this.#records)
  }
}
