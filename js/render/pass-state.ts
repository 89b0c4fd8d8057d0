import type { Camera, Vector4, WebGLRenderer } from "three"

/** A `WebGLRenderer` or a `WebGPURenderer`. The latter is structural, because older three.js types lack it. */
export type Renderer = WebGLRenderer | { readonly isRenderer: boolean; hasFeature(name: string): boolean }

/** @internal The renderer's state during one pass, which is a draw of a mesh or a call of its `update`. */
export interface PassState {
  readonly canvas: HTMLCanvasElement
  /** Identifies the renderer's current `render` call. */
  readonly frameId: number
  /** Whether the renderer draws to a render target instead of the canvas. */
  readonly hasRenderTarget: boolean
  /** Whether clipping planes, other than those of its material, apply to the mesh. */
  readonly hasClippingPlanes: boolean
  /** The `MATERIAL_` flags that the camera of this pass permits. */
  readonly materialFlagMask: number
  /** The camera for which shadow maps are being drawn, if the render callbacks do not supply it. */
  readonly viewerCamera: Camera | undefined
  /** Stores the viewport, in device pixels, in `target`. */
  getViewport(target: Vector4): void
}
