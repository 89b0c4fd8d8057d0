import type { Material } from "three"
import type { Asset } from "../streaming/asset.ts"
import type { GpuArena } from "./gpu-arena.ts"
import type { RendererAdapter } from "./renderer-adapter.ts"
import type { RenderableMesh, View } from "./view.ts"

/** The part of a mesh's `ViewSet` that texture streaming reads. */
export interface MeshViews {
  readonly views: readonly View[]
  readonly boundView: View | undefined
}

/** The materials that a manifest describes, with their textures. js/materials implements it. */
export interface MaterialSet {
  /** One material for each material index, or one for all. Each is usable at once, with its images' mean colors. */
  readonly materials: Material[]
  /** Whether images or tiles are still loading. */
  readonly isLoading: boolean
  /** Whether an image or a required tile has failed permanently. */
  readonly hasFailed: boolean
  /** The GPU memory of the images and tiles. */
  readonly textureBytes: number
  /** Runs in each pass of a mesh, after the cut has been bound to the geometry. */
  onPass(adapter: RendererAdapter, views: MeshViews, mesh: RenderableMesh): void
  /** Frees the textures, and disposes `materials`. */
  dispose(): void
}

/** Everything that a mesh and its clones share. Disposing the asset disposes the other two. */
export interface RenderAsset {
  readonly asset: Asset
  readonly gpuArena: GpuArena
  readonly materialSet: MaterialSet
}
