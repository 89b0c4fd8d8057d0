import { type ArrayCamera, Box2, Camera, Matrix4, type PerspectiveCamera, Vector2, Vector3, Vector4 } from "three"

/** The tangent of the largest angle, 88 degrees, between the camera's axis and a side of its frustum. */
const MAX_SIDE_TANGENT = 28.6

const FRUSTUM_EDGE_COUNT = 4

const eye = new Vector3()
const direction = new Vector3()
const tangents = new Vector2()
const tangentBounds = new Box2()
const subViewToView = new Matrix4()
const transform = new Matrix4()
const ORIGIN = new Vector3()
const UP = new Vector3(0, 1, 0)

function isPerspective({ projectionMatrix }: Camera): boolean {
  return projectionMatrix.elements[11] !== 0
}

/**
 * One camera whose frustum contains those of all sub-cameras of an `ArrayCamera`, at the highest of their resolutions.
 * Its eye is behind theirs, so it is valid for frustum culling but not for back-face or occlusion culling.
 */
export class FrustumUnionCamera extends Camera {
  near = 0
  /** Only its size is meaningful. It is in the same unit as the viewports of the sub-cameras. */
  readonly viewport = new Vector4()

  /**
   * Sets the view matrix, the projection and the viewport. Returns false if no perspective frustum can contain the
   * sub-cameras: there are none, one is orthographic, or together they span about 180 degrees or more.
   */
  fitSubCameras({ cameras }: ArrayCamera): boolean {
    if (cameras.length === 0 || !cameras.every(isPerspective)) return false
    this.#faceMeanDirection(cameras)
    const focalLengthPx = this.#measureFrustumEdges(cameras)
    const { min, max } = tangentBounds
    if (!(Math.max(-min.x, -min.y, max.x, max.y) < MAX_SIDE_TANGENT)) return false
    this.#moveBehindEyes(cameras)
    this.#setProjection(cameras)
    this.viewport.width = Math.round(focalLengthPx * (max.x - min.x))
    this.viewport.height = Math.round(focalLengthPx * (max.y - min.y))
    return true
  }

  /** Sets `subViewToView`, and `eye` to the position of `subCamera` in this camera's view space. */
  #locateSubCamera(subCamera: Camera): void {
    subViewToView.copy(subCamera.matrixWorldInverse).invert().premultiply(this.matrixWorldInverse)
    eye.setFromMatrixPosition(subViewToView)
  }

  /** Sets `direction` to an edge of the located sub-camera's frustum. Its depth for that sub-camera is 1. */
  #computeEdgeDirection({ projectionMatrix: { elements } }: Camera, edgeIndex: number): void {
    const x = ((edgeIndex & 1 ? 1 : -1) + elements[8]) / elements[0]
    const y = ((edgeIndex & 2 ? 1 : -1) + elements[9]) / elements[5]
    direction.set(x, y, -1).applyMatrix4(subViewToView).sub(eye)
  }

  /** Starts from the first sub-camera's view matrix, so that view space has the same scale. */
  #faceMeanDirection(subCameras: Camera[]): void {
    this.matrixWorldInverse.copy(subCameras[0].matrixWorldInverse)
    direction.set(0, 0, 0)
    for (const subCamera of subCameras) {
      this.#locateSubCamera(subCamera)
      const { elements } = subViewToView
      direction.set(direction.x - elements[8], direction.y - elements[9], direction.z - elements[10])
    }
    this.matrixWorldInverse.premultiply(transform.identity().lookAt(ORIGIN, direction, UP).transpose())
  }

  /**
   * Sets `tangentBounds` to the bounds of x / depth and y / depth over the directions of all frustum edges. Returns the
   * focal length at which no distant object is smaller on screen than it is for a sub-camera.
   */
  #measureFrustumEdges(subCameras: PerspectiveCamera[]): number {
    let focalLengthPx = 0
    tangentBounds.makeEmpty()
    for (const subCamera of subCameras) {
      const { elements } = subCamera.projectionMatrix
      const { width, height } = subCamera.viewport as Vector4
      const subFocalLengthPx = Math.max(Math.abs(elements[0]) * width, Math.abs(elements[5]) * height) / 2
      this.#locateSubCamera(subCamera)
      for (let edgeIndex = 0; edgeIndex < FRUSTUM_EDGE_COUNT; edgeIndex++) {
        this.#computeEdgeDirection(subCamera, edgeIndex)
        // An edge that points backward has an infinite tangent.
        const depth = Math.max(-direction.z, 0)
        tangentBounds.expandByPoint(tangents.set(direction.x, direction.y).divideScalar(depth))
        focalLengthPx = Math.max(focalLengthPx, subFocalLengthPx * depth)
      }
    }
    return focalLengthPx
  }

  /** Moves the eye back by the least distance at which the side planes of `tangentBounds` contain every sub-camera. */
  #moveBehindEyes(subCameras: Camera[]): void {
    const { min, max } = tangentBounds
    // A side plane is x + tangent * z = offset, or the same with y.
    let left = Number.POSITIVE_INFINITY
    let bottom = Number.POSITIVE_INFINITY
    let right = Number.NEGATIVE_INFINITY
    let top = Number.NEGATIVE_INFINITY
    for (const subCamera of subCameras) {
      this.#locateSubCamera(subCamera)
      left = Math.min(left, eye.x + min.x * eye.z)
      bottom = Math.min(bottom, eye.y + min.y * eye.z)
      right = Math.max(right, eye.x + max.x * eye.z)
      top = Math.max(top, eye.y + max.y * eye.z)
    }
    const z = Math.max((right - left) / (max.x - min.x), (top - bottom) / (max.y - min.y))
    const x = (left + right - (min.x + max.x) * z) / 2
    const y = (bottom + top - (min.y + max.y) * z) / 2
    this.matrixWorldInverse.premultiply(transform.makeTranslation(-x, -y, -z))
  }

  #setProjection(subCameras: PerspectiveCamera[]): void {
    let near = Number.POSITIVE_INFINITY
    let far = 0
    for (const subCamera of subCameras) {
      this.#locateSubCamera(subCamera)
      for (let edgeIndex = 0; edgeIndex < FRUSTUM_EDGE_COUNT; edgeIndex++) {
        this.#computeEdgeDirection(subCamera, edgeIndex)
        near = Math.min(near, -eye.z - direction.z * subCamera.near)
        far = Math.max(far, -eye.z - direction.z * subCamera.far)
      }
    }
    this.near = near
    // `makePerspective` does not accept an infinite far plane.
    far = Math.min(far, near / Number.EPSILON)
    const { min, max } = tangentBounds
    this.projectionMatrix.makePerspective(min.x * near, max.x * near, max.y * near, min.y * near, near, far)
  }
}
