// The workarounds that depend on private state or undocumented behavior of three.js's WebGPURenderer. Only the latest
// revision is supported, and r188 requires all of them. smoke/webgpu-internals.test.js has a test for each.
import type {
  BufferAttribute,
  BufferGeometry,
  Camera,
  GeometryGroup,
  InstancedBufferAttribute,
  Material,
  Object3D,
  Scene,
  Texture,
} from "three"
import type { WebGPURenderer } from "three/webgpu"

/** The arguments of `renderObject` that the render callbacks do not receive. They are opaque to this library. */
interface PassArguments {
  lightsNode: unknown
  clippingContext: unknown
  passId: unknown
}

/** The arguments of one `renderObject` call, except the object and its geometry. */
export interface DrawArguments extends PassArguments {
  scene: Scene
  camera: Camera
  material: Material
  group: GeometryGroup | null
}

type RenderObject = (
  object: Object3D,
  scene: Scene,
  camera: Camera,
  geometry: BufferGeometry,
  material: Material,
  group: GeometryGroup | null,
  lightsNode: unknown,
  clippingContext: unknown,
  passId: unknown,
) => void

/** `renderObject` calls this between `onBeforeRender` and `onAfterRender`, to draw or compile the object. */
type ObjectHandler = (
  object: Object3D,
  material: Material,
  scene: Scene,
  camera: Camera,
  lightsNode: unknown,
  group: GeometryGroup | null,
  clippingContext: unknown,
  passId: unknown,
) => void

interface RendererInternals {
  renderObject: RenderObject
  _handleObjectFunction: ObjectHandler
  /** `_calls` is the stack of nested `render` calls. */
  info: { _calls?: { camera: Camera }[] }
  backend: {
    device: GPUDevice
    get(attribute: BufferAttribute): { buffer: GPUBuffer }
    get(texture: Texture): { texture: GPUTexture }
  }
}

function getInternals(renderer: WebGPURenderer): RendererInternals {
  return renderer as unknown as RendererInternals
}

/**
 * Returns the device of a renderer that uses the WebGPU backend.
 *
 * Required by r188: the renderer's own storage buffers each keep an array of their full size in main memory, and each
 * `compute` call is a separate submit, which costs more than all the rest of a frame's instance selection.
 */
export function getDevice(renderer: WebGPURenderer): GPUDevice {
  return getInternals(renderer).backend.device
}

/**
 * Returns the `GPUTexture` of a texture that the renderer has rendered to.
 *
 * Required by r188: no public method returns it.
 */
export function getGpuTexture(renderer: WebGPURenderer, texture: Texture): GPUTexture {
  return getInternals(renderer).backend.get(texture).texture
}

/**
 * Makes the renderer use `buffer` for `attribute`, whose array is then never read. Call it before the attribute is drawn.
 *
 * Required by r188: there is no equivalent of `GLBufferAttribute`.
 */
export function setAttributeBuffer(renderer: WebGPURenderer, attribute: BufferAttribute, buffer: GPUBuffer): void {
  getInternals(renderer).backend.get(attribute).buffer = buffer
}

/**
 * Prepends `commands` to the next submit on `queue`, which during a render is that of the render.
 *
 * Required by r188: the renderer does not accept additional command buffers, and a separate submit is slow.
 */
export function prependToNextSubmit(queue: GPUQueue, commands: GPUCommandBuffer): void {
  const { submit } = queue
  let isPending = true
  queue.submit = (laterCommands) => {
    isPending = false
    queue.submit = submit
    queue.submit([commands, ...laterCommands])
  }
  // `compileAsync` submits nothing, and the buffers that the commands use may be destroyed before the next render.
  queueMicrotask(() => {
    if (isPending) queue.submit([])
  })
}

/**
 * Makes the renderer use `matrices` as the previous frame's instance matrices too.
 *
 * Required by r188: for motion vectors, the renderer keeps a `clone` of the matrices and pairs the two by index. Instances
 * change their index between frames, so that pairing would be wrong.
 */
export function disableMotionHistory(matrices: InstancedBufferAttribute): void {
  matrices.clone = () => matrices
}

/**
 * Returns whether the renderer is drawing `scene` into a shadow map.
 *
 * Required by r188: a shadow pass is an ordinary nested render, and only a flag of its override material identifies it.
 */
function isShadowPass(scene: Scene): boolean {
  return !!(scene.overrideMaterial as { isShadowPassMaterial?: boolean } | null)?.isShadowPassMaterial
}

/**
 * During a shadow pass, returns the camera of the render that the pass is nested in.
 *
 * Required by r188: `onBeforeShadow` receives the light's camera in place of the viewer's.
 */
export function getEnclosingCamera(renderer: WebGPURenderer): Camera | undefined {
  return getInternals(renderer).info._calls?.at(-2)?.camera
}

/**
 * Returns the factor by which the renderer scales the viewports of an `ArrayCamera`'s sub-cameras.
 *
 * Required by r188: a render to the canvas may use an internal render target, which only a flag identifies.
 */
export function getSubCameraPixelRatio(renderer: WebGPURenderer): number {
  const renderTarget = renderer.getRenderTarget() as { isPostProcessingRenderTarget?: boolean } | null
  return !renderTarget || renderTarget.isPostProcessingRenderTarget ? renderer.getPixelRatio() : 1
}

/** Replaces the renderer's draw of one object. It runs after `onBeforeRender` or `onBeforeShadow`. */
export type CustomDraw = (drawArguments: DrawArguments) => void

/** One draw that has bypassed the override. */
interface InterceptedDraw {
  readonly object: Object3D
  readonly originalHandler: ObjectHandler
  passArguments: PassArguments | undefined
}

/**
 * Overrides `renderObject` on one renderer, so that an object can issue several draws in place of its own.
 *
 * A render reads `renderObject` once, when it starts, and an object does not know its renderer before its first
 * callback. The object's first draw therefore bypasses the override, and `beginDraw` and `endDraw` intercept that draw
 * through `_handleObjectFunction`. Shadow passes read `renderObject` after `onBeforeShadow`, so they never bypass it.
 *
 * Required by r188: the render callbacks receive neither the lights nor the clipping context that another draw requires.
 */
export class RenderObjectOverride {
  readonly #renderer: RendererInternals
  readonly #originalRenderObject: RenderObject
  readonly #customDraws = new WeakMap<Object3D, CustomDraw>()
  /** Keyed by the installed handler. A nested render saves and restores the handler, so it needs no stack here. */
  readonly #interceptedDraws = new WeakMap<ObjectHandler, InterceptedDraw>()
  /** Set from the override's call of `onBeforeRender` until that callback calls `beginDraw`. */
  #overriddenObject: Object3D | undefined

  constructor(renderer: WebGPURenderer) {
    const internals = getInternals(renderer)
    const original = internals.renderObject
    this.#renderer = internals
    this.#originalRenderObject = original
    // The parameters are listed, because a rest parameter would allocate for every object in the scene.
    internals.renderObject = (
      object,
      scene,
      camera,
      geometry,
      material,
      group,
      lightsNode,
      clippingContext,
      passId,
    ) => {
      if (this.#customDraws.has(object))
        this.#renderCustom(object, geometry, { scene, camera, material, group, lightsNode, clippingContext, passId })
      else
        original.call(renderer, object, scene, camera, geometry, material, group, lightsNode, clippingContext, passId)
    }
  }

  /** The object's `onBeforeRender` must call `beginDraw`, and its `onAfterRender` must call `endDraw`. */
  setCustomDraw(object: Object3D, draw: CustomDraw): void {
    this.#customDraws.set(object, draw)
  }

  /** Draws all of `mesh`'s draw range with the renderer's own function. A `CustomDraw` calls this. */
  drawMesh(mesh: Object3D & { geometry: BufferGeometry }, drawArguments: DrawArguments): void {
    const { scene, camera, material, lightsNode, clippingContext, passId } = drawArguments
    const render = this.#originalRenderObject
    render.call(this.#renderer, mesh, scene, camera, mesh.geometry, material, null, lightsNode, clippingContext, passId)
  }

  /** If this draw has bypassed the override, suppresses it and records its arguments for `endDraw`. */
  beginDraw(object: Object3D): void {
    if (this.#overriddenObject === object) {
      this.#overriddenObject = undefined
      return
    }
    const renderer = this.#renderer
    const originalHandler = renderer._handleObjectFunction
    const draw: InterceptedDraw = { object, originalHandler, passArguments: undefined }
    const handler: ObjectHandler = (...handlerArguments) => {
      const [handledObject, , , , lightsNode, , clippingContext, passId] = handlerArguments
      // A double-sided transparent material is handled twice, and the second call has the original `passId`.
      if (handledObject === object) draw.passArguments = { lightsNode, clippingContext, passId }
      else originalHandler.apply(renderer, handlerArguments)
    }
    this.#interceptedDraws.set(handler, draw)
    renderer._handleObjectFunction = handler
  }

  /** Runs the custom draw in place of a draw that `beginDraw` has suppressed. */
  endDraw(object: Object3D, scene: Scene, camera: Camera, material: Material, group: GeometryGroup | null): void {
    const draw = this.#interceptedDraws.get(this.#renderer._handleObjectFunction)
    if (draw?.object !== object) return
    this.#renderer._handleObjectFunction = draw.originalHandler
    if (draw.passArguments) this.#customDraws.get(object)?.({ scene, camera, material, group, ...draw.passArguments })
  }

  #renderCustom(object: Object3D, geometry: BufferGeometry, drawArguments: DrawArguments): void {
    const { scene, camera, material } = drawArguments
    if (isShadowPass(scene)) {
      this.#customDraws.get(object)?.(drawArguments)
      return
    }
    // The types of the callbacks declare a WebGLRenderer and the wrong `Group`.
    const renderer = this.#renderer as never
    const group = drawArguments.group as never
    this.#overriddenObject = object
    object.onBeforeRender(renderer, scene, camera, geometry, material, group)
    // The callback may have set another custom draw.
    this.#customDraws.get(object)?.(drawArguments)
    object.onAfterRender(renderer, scene, camera, geometry, material, group)
  }
}
