// The renderer-specific part of drawing an instanced mesh. js/instancing calls it from the mesh's render callbacks.
import type { BufferAttribute, Camera, GeometryGroup, InstancedMesh, Material, Scene } from "three"
import type { InstanceDraw, InstancingModule } from "../bindings/instancing.ts"
import type { GpuBuffers } from "./gpu-buffers.ts"
import type { RenderableMesh, View } from "./view.ts"

export type InstancedRenderableMesh = RenderableMesh & Pick<InstancedMesh, "count" | "instanceMatrix" | "instanceColor">

/** One camera's batches of instances. */
export interface BatchedView extends View {
  /** The cut of each LOD index that the view draws. */
  readonly cuts: readonly (View | undefined)[]
  /** Returns the draw calls, finest first. The next call, on any view of the mesh, overwrites the result. */
  listDraws(): readonly InstanceDraw[]
}

/** What a backend draws. The `InstanceViewSet` of js/instancing implements it. */
export interface InstanceSource {
  readonly mesh: InstancedRenderableMesh
  readonly module: InstancingModule
  /** The view of the current pass. */
  readonly boundView: BatchedView | undefined
}

/** Draws one instanced mesh with one renderer. The renderer's own draw of the mesh is always empty. */
export interface InstanceBackend {
  /** Returns whether compute passes can select the instances in the next pass. */
  canSelectOnGpu(): boolean
  /** Returns the attributes for the mesh's geometry, when `buffers` are attached to it. */
  getGeometryAttributes(buffers: GpuBuffers): Record<string, BufferAttribute>
  /** Runs in `onBeforeRender`, after the view has been updated. */
  beginDraw(material: Material): void
  /** Runs in `onAfterRender`, with its arguments. */
  endDraw(scene: Scene, camera: Camera, material: Material, group: GeometryGroup | null): void
  /** Runs in `onAfterShadow`, with its arguments. */
  endShadowDraw(lightCamera: Camera, depthMaterial: Material, group: GeometryGroup | null): void
  dispose(): void
}
