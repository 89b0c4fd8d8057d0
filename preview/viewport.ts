// The scene, the camera and a renderer that draws on demand.
import {
  type Box3,
  NeutralToneMapping,
  PerspectiveCamera,
  Raycaster,
  Scene,
  type Sphere,
  type Vector2,
  type Vector3,
  WebGLRenderer,
} from "three"
import { ClusteredMesh } from "../js/index.ts"
import { addLighting } from "./lighting.ts"

/** A higher ratio costs battery on phones without a visible gain. */
const MAX_PIXEL_RATIO = 2

function createRenderer(canvas: HTMLCanvasElement): WebGLRenderer {
  const context = canvas.getContext("webgl2", { antialias: true, powerPreference: "high-performance" })
  if (!context) throw new Error("This browser has no WebGL 2. Turn on its hardware acceleration, or use another.")
  const renderer = new WebGLRenderer({ canvas, context })
  renderer.setClearAlpha(0)
  renderer.toneMapping = NeutralToneMapping
  return renderer
}

export class Viewport {
  readonly canvas: HTMLCanvasElement
  readonly mesh: ClusteredMesh
  readonly camera = new PerspectiveCamera(40)
  readonly renderer: WebGLRenderer
  readonly box: Box3
  readonly sphere: Sphere
  /** Called before each frame, with the time in milliseconds. */
  beforeFrame = (_now: number): void => {}
  afterFrame = (): void => {}
  readonly #scene = new Scene()
  readonly #resizeObserver = new ResizeObserver(() => this.invalidate())
  #isScheduled = false
  #isDisposed = false

  constructor(canvas: HTMLCanvasElement, mesh: ClusteredMesh) {
    this.canvas = canvas
    this.mesh = mesh
    this.renderer = createRenderer(canvas)
    this.box = mesh.geometry.boundingBox as Box3
    this.sphere = mesh.geometry.boundingSphere as Sphere
    addLighting(this.#scene.add(mesh), this.camera, [mesh.material].flat())
    mesh.addEventListener("change", () => this.invalidate())
    canvas.addEventListener("webglcontextrestored", () => this.invalidate())
    this.#resizeObserver.observe(canvas)
  }

  /** The aspect ratio is finite even while the canvas is hidden. */
  get aspect(): number {
    return (this.canvas.clientWidth || 1) / (this.canvas.clientHeight || 1)
  }

  /** Schedules a frame. */
  invalidate(): void {
    if (this.#isScheduled) return
    this.#isScheduled = true
    requestAnimationFrame((now) => this.#renderFrame(now))
  }

  #renderFrame(now: number): void {
    this.#isScheduled = false
    const { canvas, camera, renderer } = this
    const ratio = Math.min(devicePixelRatio, MAX_PIXEL_RATIO)
    const [width, height] = [Math.round(canvas.clientWidth * ratio), Math.round(canvas.clientHeight * ratio)]
    if (this.#isDisposed || width * height === 0) return
    if (canvas.width !== width || canvas.height !== height) renderer.setSize(width, height, false)
    this.beforeFrame(now)
    camera.aspect = this.aspect
    camera.updateProjectionMatrix()
    renderer.render(this.#scene, camera)
    this.afterFrame()
  }

  /** Returns the ray through the normalized device coordinates `ndc`, clipped by the section plane. */
  #createRaycaster(ndc: Vector2): Raycaster {
    const raycaster = new Raycaster()
    this.camera.updateMatrixWorld()
    raycaster.setFromCamera(ndc, this.camera)
    for (const plane of this.renderer.clippingPlanes) {
      const crossing = raycaster.ray.distanceToPlane(plane) ?? Number.POSITIVE_INFINITY
      raycaster[plane.distanceToPoint(raycaster.ray.origin) < 0 ? "near" : "far"] = crossing
    }
    return raycaster
  }

  /** Returns the nearest point of the drawn surface at `ndc`. */
  pickSurface(ndc: Vector2): Vector3 | undefined {
    return this.#createRaycaster(ndc).intersectObjects(this.#pickableMeshes, false)[0]?.point
  }

  /** Resolves to the nearest point of the finest level at `ndc`, in the source's coordinates. */
  async pickExactSurface(ndc: Vector2): Promise<Vector3 | undefined> {
    const ray = this.#createRaycaster(ndc)
    const hits = await Promise.all(this.#pickableMeshes.map((mesh) => mesh.raycastExact(ray)))
    return hits.filter((hit) => hit !== null).sort((a, b) => a.distance - b.distance)[0]?.point
  }

  /** These are the mesh and, while a section is on, the clone that draws its back faces. */
  get #pickableMeshes(): ClusteredMesh[] {
    return this.#scene.children.filter((child) => child instanceof ClusteredMesh)
  }

  dispose(): void {
    this.#isDisposed = true
    this.#resizeObserver.disconnect()
    this.renderer.dispose()
    // Browsers limit the number of contexts, and garbage collection may release this one much later.
    this.renderer.forceContextLoss()
  }
}
