// Measures the distance between two points on the finest level, regardless of which level is drawn.
import { Line3, type Vector2, Vector3 } from "three"
import { findElement, getErrorMessage, setText } from "./dom.ts"
import { formatLength } from "./format.ts"
import type { Viewport } from "./viewport.ts"

export class MeasureTool {
  readonly #root: ParentNode
  readonly #viewport: Viewport
  /** Holds up to two points in the source's coordinates, and is undefined while the tool is off. */
  #points: Vector3[] | undefined
  #errorMessage = ""
  /** Picks wait for pages to load. This chain applies their results in the order of the taps. */
  #pendingPicks = Promise.resolve()
  /** The name of the source's unit of length. */
  units = "units"

  constructor(root: ParentNode, viewport: Viewport) {
    this.#root = root
    this.#viewport = viewport
  }

  get points(): Vector3[] | undefined {
    return this.#points
  }

  set points(points: Vector3[] | undefined) {
    this.#points = points
    this.#errorMessage = ""
    this.#viewport.invalidate()
  }

  /** Adds the surface point at `ndc`. A third point starts a new measurement. */
  pickPoint(ndc: Vector2): void {
    const points = this.#points
    if (!points) return
    const pointOrError = this.#viewport
      .pickExactSurface(ndc)
      .catch((error) => `That point cannot be measured. ${getErrorMessage(error)}`)
    this.#pendingPicks = this.#pendingPicks.then(async () => {
      const result = (await pointOrError) ?? "There is no surface there."
      this.#errorMessage = typeof result === "string" ? result : ""
      if (typeof result !== "string") {
        if (points.length === 2) points.length = 0
        points.push(result)
      }
      this.#viewport.invalidate()
    })
  }

  #formatStatus(): string {
    if (!this.#points) return ""
    const [from, to] = this.#points
    if (!to) return from ? "Pick the second point." : "Pick a point to measure from."
    const format = (length: number) => formatLength(length, this.#viewport.sphere.radius)
    const deltas = (["x", "y", "z"] as const).map((axis) => `Δ${axis} ${format(Math.abs(to[axis] - from[axis]))}`)
    return `${format(from.distanceTo(to))} ${this.units}\n${deltas.join(" · ")}`
  }

  /** Updates the text and the SVG ruler from the camera of the frame that was just rendered. */
  updateOverlay(): void {
    const root = this.#root
    const { camera, canvas, mesh } = this.#viewport
    setText(findElement(root, "#measure"), this.#points ? `${this.#errorMessage}\n${this.#formatStatus()}`.trim() : "")
    findElement(root, "#surface").classList.toggle("measuring", !!this.#points)

    const viewSpacePoints = (this.#points ?? []).map((point) =>
      point.clone().sub(mesh.origin).applyMatrix4(camera.matrixWorldInverse),
    )
    const isInFrontOfCamera = (point?: Vector3) => !!point && point.z < -camera.near
    const setProjectedPosition = (shape: Element, x: string, y: string, point: Vector3) => {
      const ndc = point.clone().applyMatrix4(camera.projectionMatrix)
      shape.setAttribute(x, `${((1 + ndc.x) / 2) * canvas.clientWidth}`)
      shape.setAttribute(y, `${((1 - ndc.y) / 2) * canvas.clientHeight}`)
    }
    for (const [i, dot] of root.querySelectorAll<SVGElement>("#ruler circle").entries()) {
      dot.style.display = isInFrontOfCamera(viewSpacePoints[i]) ? "" : "none"
      if (isInFrontOfCamera(viewSpacePoints[i])) setProjectedPosition(dot, "cx", "cy", viewSpacePoints[i])
    }
    const line = findElement<SVGElement>(root, "#ruler line")
    line.style.display = viewSpacePoints.length === 2 && viewSpacePoints.some(isInFrontOfCamera) ? "" : "none"
    if (line.style.display) return
    // An endpoint behind the camera is clipped to the near plane.
    const [from, to] = viewSpacePoints
    const crossing = new Line3(from, to).at((-camera.near - from.z) / (to.z - from.z), new Vector3())
    for (const [i, end] of viewSpacePoints.entries())
      setProjectedPosition(line, `x${i + 1}`, `y${i + 1}`, isInFrontOfCamera(end) ? end : crossing)
  }
}
