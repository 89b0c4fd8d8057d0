// Moves the camera, in orbit mode or in fly mode.
import { MathUtils, Matrix4, type PerspectiveCamera, Quaternion, Spherical, Vector2, Vector3 } from "three"
import { OrbitControls } from "three/addons/controls/OrbitControls.js"
import type { Viewport } from "./viewport.ts"

const TRANSITION_MS = 350
/** The largest fraction of the viewport that the model's bounding box covers after `frameModel`. */
const FRAME_FILL_FRACTION = 0.9

export interface Pose {
  eye: Vector3
  target: Vector3
}

export class Navigation {
  /** The normalized device coordinates toward which zooming moves. */
  readonly zoomTarget = new Vector2()
  readonly #viewport: Viewport
  readonly #camera: PerspectiveCamera
  readonly #controls: OrbitControls
  /** The camera's state before the controls last moved it. */
  readonly #last = { eye: new Vector3(), rotation: new Quaternion(), targetDistance: 0 }
  #transition: { from: Pose; to: Pose; startMs: number } | undefined
  #isFlying = false

  constructor(viewport: Viewport) {
    this.#viewport = viewport
    this.#camera = viewport.camera
    this.#controls = new OrbitControls(viewport.camera, viewport.canvas)
    this.#controls.zoomToCursor = true
    this.#controls.minDistance = 1e-6 * viewport.sphere.radius
    this.#controls.maxDistance = 1000 * viewport.sphere.radius
    this.#controls.addEventListener("start", () => (this.#transition = undefined))
    // OrbitControls dispatches no `change` for a move under 0.001 units, which can be the size of the entire model.
    const update = this.#controls.update.bind(this.#controls)
    this.#controls.update = () => {
      update()
      this.#syncWithControls()
      return true
    }
    this.frameModel()
  }

  get isFlying(): boolean {
    return this.#isFlying
  }

  set isFlying(isFlying: boolean) {
    this.#isFlying = isFlying
    this.#controls.rotateSpeed = isFlying ? -0.15 : 1
  }

  get pose(): Pose {
    return { eye: this.#camera.position.clone(), target: this.#controls.target.clone() }
  }

  set pose(pose: Pose) {
    this.#transition = undefined
    this.#applyPose(pose)
  }

  #applyPose({ eye, target }: Pose): void {
    const camera = this.#camera
    camera.position.copy(eye)
    camera.lookAt(this.#controls.target.copy(target))
    Object.assign(this.#last, {
      eye: eye.clone(),
      rotation: camera.quaternion.clone(),
      targetDistance: eye.distanceTo(target),
    })
    this.#viewport.invalidate()
  }

  /** In fly mode, a rotation keeps the eye fixed and the target keeps its distance. */
  #syncWithControls(): void {
    const last = this.#last
    const forward = this.#camera.getWorldDirection(new Vector3())
    const hasRotated = this.#camera.quaternion.angleTo(last.rotation) > 1e-5
    const eye = (this.#isFlying && hasRotated ? last.eye : this.#camera.position).clone()
    let targetDistance = this.#isFlying ? last.targetDistance : this.#controls.getDistance()
    if (targetDistance < 0.9999 * last.targetDistance) {
      // Zoom speed is proportional to the target distance. Keeping the target near the surface stops the camera from
      // stalling in front of the surface or passing through it.
      const depth = this.#viewport.pickSurface(this.zoomTarget)?.sub(eye).dot(forward) ?? targetDistance
      if (depth < targetDistance / 2 || depth > targetDistance * 2) targetDistance = depth
    }
    this.#applyPose({ eye, target: eye.clone().addScaledVector(forward, targetDistance) })
  }

  /** Fits the entire model in the viewport. A flat model is viewed from a higher angle. */
  frameModel(): void {
    const { box, sphere, aspect, mesh } = this.#viewport
    const size = box.getSize(new Vector3())
    const eyeDirection = new Vector3(0.3, size.y < Math.min(size.x, size.z) / 2 ? 0.9 : 0.3, 1).normalize()
    const toView = new Matrix4().lookAt(eyeDirection, new Vector3(), this.#camera.up).invert()
    const slope = FRAME_FILL_FRACTION * Math.tan(MathUtils.degToRad(this.#camera.fov / 2))
    let distance = 0
    for (let corner = 0; corner < 8; corner++) {
      const { x, y, z } = mesh.getVertexPosition(corner, new Vector3()).sub(sphere.center).applyMatrix4(toView)
      distance = Math.max(distance, z + Math.max(Math.abs(x) / aspect, Math.abs(y)) / slope)
    }
    this.pose = { eye: eyeDirection.multiplyScalar(distance).add(sphere.center), target: sphere.center.clone() }
  }

  /** Centers the view on the surface point at `ndc`, and halves the distance to it. */
  focusAt(ndc: Vector2): void {
    const target = this.#viewport.pickSurface(ndc)
    if (!target) return
    const from = this.pose
    const eyeDirection = from.eye.clone().sub(from.target)
    const to = { eye: eyeDirection.setLength(from.eye.distanceTo(target) / 2).add(target), target }
    if (matchMedia("(prefers-reduced-motion)").matches) this.pose = to
    else this.#transition = { from, to, startMs: performance.now() }
    this.#viewport.invalidate()
  }

  /** Rotates the view. The angles `right` and `up` are in radians. */
  turn(right: number, up: number): void {
    const { eye, target } = this.pose
    const [pivot, end] = this.#isFlying ? [eye, target] : [target, eye]
    const offset = new Spherical().setFromVector3(end.sub(pivot))
    offset.theta += this.#isFlying ? -right : right
    offset.phi = MathUtils.clamp(offset.phi - up, 0.001, Math.PI - 0.001)
    end.setFromSpherical(offset).add(pivot)
    this.pose = { eye, target }
  }

  /** Translates the eye and the target along the camera's axes, in multiples of the target distance. */
  move(right: number, up: number, forward: number): void {
    const { eye, target } = this.pose
    const step = new Vector3(right, up, -forward).applyQuaternion(this.#camera.quaternion)
    step.multiplyScalar(this.#last.targetDistance)
    this.pose = { eye: eye.add(step), target: target.add(step) }
  }

  zoom(inward: number): void {
    this.zoomTarget.set(0, 0)
    this.#camera.position.lerp(this.#controls.target, 1 - Math.exp(-inward))
    this.#controls.update()
  }

  /** Advances the transition, and fits the near and far planes to the model to preserve depth precision. */
  updateCamera(now: number): void {
    if (this.#transition) {
      const { from, to, startMs } = this.#transition
      const fraction = MathUtils.smoothstep(now, startMs, startMs + TRANSITION_MS)
      this.#applyPose({
        eye: from.eye.clone().lerp(to.eye, fraction),
        target: from.target.clone().lerp(to.target, fraction),
      })
      if (fraction === 1) this.#transition = undefined
    }
    const { center, radius } = this.#viewport.sphere
    const distance = this.#camera.position.distanceTo(center)
    this.#camera.near = Math.max((distance - radius) / 4, this.#last.targetDistance / 500)
    this.#camera.far = distance + 1.1 * radius
  }

  dispose(): void {
    this.#controls.dispose()
  }
}
