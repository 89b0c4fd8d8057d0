// `three-theia/viewer`: defines <theia-viewer>.
import { ClusteredMesh } from "../js/index.ts"
import { createElement, findElement, getErrorMessage, setText } from "./dom.ts"
import styles from "./shadow.css"
import markup from "./shadow.html"
import { Viewer } from "./viewer.ts"

const sheet = new CSSStyleSheet()
sheet.replaceSync(styles)

/** Displays the build at `src`. Dispatches `load` once the build can be drawn, or `error` if it cannot. */
export class TheiaViewer extends HTMLElement {
  static readonly observedAttributes = ["src", "view"]
  readonly #shadow = this.attachShadow({ mode: "open" })
  #loadController: AbortController | undefined
  #viewer: Viewer | undefined

  constructor() {
    super()
    this.#shadow.adoptedStyleSheets = [sheet]
  }

  get src(): string {
    return this.getAttribute("src") ?? ""
  }

  set src(url: string) {
    this.setAttribute("src", url)
  }

  /** The camera, section, measurement and shading, as the text that follows the # of a link. */
  get view(): string {
    return this.#viewer?.view ?? this.getAttribute("view") ?? ""
  }

  set view(text: string) {
    this.setAttribute("view", text)
  }

  /** The mesh is undefined until the `load` event. */
  get mesh(): ClusteredMesh | undefined {
    return this.#viewer?.viewport.mesh
  }

  connectedCallback(): void {
    this.#reloadModel()
  }

  disconnectedCallback(): void {
    this.#unloadModel()
  }

  attributeChangedCallback(name: string, oldValue: string | null, value: string | null): void {
    if (name === "view" && this.#viewer) this.#viewer.view = value ?? ""
    if (name === "src" && value !== oldValue && this.#loadController) this.#reloadModel()
  }

  #unloadModel(): void {
    this.#loadController?.abort()
    this.mesh?.dispose()
    this.#viewer?.dispose()
    this.#loadController = this.#viewer = undefined
  }

  #reloadModel(): void {
    const takesFocus = this.matches(":focus-within") || this.hasAttribute("linked")
    this.#unloadModel()
    this.#loadController = new AbortController()
    const { signal } = this.#loadController
    const root = createElement("div")
    root.innerHTML = markup
    this.#shadow.replaceChildren(root)
    this.#setUpElements(root, takesFocus)
    if (!this.src) return
    this.#loadModel(root, signal).catch((error) => {
      if (!signal.aborted) this.#showFailure(root, error)
    })
  }

  #setUpElements(root: HTMLElement, takesFocus: boolean): void {
    const surface = findElement(root, "#surface")
    surface.setAttribute("aria-label", `${this.getAttribute("alt") ?? "A 3D model"}. Press H for the controls.`)
    if (takesFocus) surface.focus({ preventScroll: true })
    surface.onkeyup = ({ key }) => {
      if (/^(Tab|Enter|Arrow)/.test(key)) surface.classList.add("keyboard-focus")
    }
    surface.onpointerdown = () => {
      surface.classList.remove("keyboard-focus")
      surface.focus({ preventScroll: true })
    }
    // The wheel scrolls the page until the viewer has the focus.
    const guardWheel = (event: Event) => {
      if (!this.hasAttribute("linked") && !root.matches(":focus-within")) event.stopPropagation()
    }
    surface.addEventListener("wheel", guardWheel, { capture: true, passive: true })
    findElement(root, "#progress").hidden = !this.src
    findElement(root, "#failure button").onclick = () => this.#reloadModel()
  }

  /** Reads the page's query parameter `name` if the viewer is linked, and otherwise the attribute `name`. */
  #readSetting(name: "error" | "slots"): number | undefined {
    const query = new URLSearchParams(this.hasAttribute("linked") ? location.search : "")
    const text = query.get(name) ?? this.getAttribute(name)
    if (text !== null && !(Number(text) > 0))
      throw new Error(`"${name}" must be a number greater than 0, got "${text}".`)
    return text === null ? undefined : Number(text)
  }

  async #loadModel(root: HTMLElement, signal: AbortSignal): Promise<void> {
    const isLinked = this.hasAttribute("linked")
    const options = { pixelError: this.#readSetting("error"), slots: this.#readSetting("slots"), signal }
    const mesh = await ClusteredMesh.load(this.src, options)
    let viewer: Viewer
    try {
      signal.throwIfAborted()
      viewer = new Viewer(root, mesh, isLinked)
    } catch (error) {
      mesh.dispose()
      throw error
    }
    this.#viewer = viewer
    viewer.measure.units = this.getAttribute("units") ?? viewer.measure.units
    findElement(root, "#stats").hidden = !this.hasAttribute("stats")
    const restoreView = () => {
      viewer.view = (isLinked && location.hash.slice(1)) || (this.getAttribute("view") ?? "")
    }
    restoreView()
    if (isLinked) addEventListener("hashchange", restoreView, { signal })
    this.dispatchEvent(new Event("load"))
  }

  #showFailure(root: HTMLElement, error: unknown): void {
    const message = getErrorMessage(error)
    findElement(root, "#progress").hidden = true
    findElement(root, "#failure").hidden = false
    setText(findElement(root, "#failure p"), `The model cannot be shown. ${message}`)
    this.dispatchEvent(new ErrorEvent("error", { error, message }))
  }
}

declare global {
  interface HTMLElementTagNameMap {
    "theia-viewer": TheiaViewer
  }
}

if (!customElements.get("theia-viewer")) customElements.define("theia-viewer", TheiaViewer)
