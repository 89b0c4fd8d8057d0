// An axis-aligned clipping plane.
import { MathUtils, Plane, Vector3 } from "three"
import { findElement, setText } from "./dom.ts"
import { formatLength } from "./format.ts"
import type { Viewport } from "./viewport.ts"

export class SectionTool {
  readonly #viewport: Viewport
  readonly #panel: HTMLElement
  readonly #sideSelect: HTMLSelectElement
  readonly #positionInput: HTMLInputElement

  constructor(root: ParentNode, viewport: Viewport) {
    this.#viewport = viewport
    this.#panel = findElement(root, "#section")
    this.#sideSelect = findElement(this.#panel, "select")
    this.#positionInput = findElement(this.#panel, "input")
    this.#panel.addEventListener("input", () => this.#applyPlane())
  }

  get isOn(): boolean {
    return !this.#panel.hidden
  }

  set isOn(isOn: boolean) {
    this.#panel.hidden = !isOn
    this.#applyPlane()
  }

  /** The clipped side and the plane's position from 0 to 1, such as "-x,0.25". Any other text turns the section off. */
  get text(): string {
    return this.isOn ? `${this.#sideSelect.value},${this.#positionInput.value}` : ""
  }

  set text(text: string) {
    const [, side, fraction] = text.match(/^(-?[xyz]),([\d.]+)$/) ?? []
    if (side) {
      this.#sideSelect.value = side
      this.#positionInput.value = fraction
    }
    this.isOn = !!side
  }

  #applyPlane(): void {
    const { box, sphere, mesh, renderer } = this.#viewport
    const axis = this.#sideSelect.value.at(-1) as "x" | "y" | "z"
    const sign = this.#sideSelect.value.startsWith("-") ? -1 : 1
    const position = MathUtils.lerp(box.min[axis], box.max[axis], this.#positionInput.valueAsNumber)
    const normal = Object.assign(new Vector3(), { [axis]: -sign })
    renderer.clippingPlanes = this.isOn ? [new Plane(normal, sign * position)] : []
    setText(findElement(this.#panel, "output"), formatLength(position + mesh.origin[axis], sphere.radius))
    this.#viewport.invalidate()
  }
}
