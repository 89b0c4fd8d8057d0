// Connects a loaded mesh to the elements of shadow.html.
import { Vector2 } from "three"
import type { ClusteredMesh } from "../js/index.ts"
import { type Command, type CommandTarget, describeCommand, listCommands } from "./commands.ts"
import { findElement, setText } from "./dom.ts"
import { Keyboard } from "./keyboard.ts"
import { MeasureTool } from "./measure-tool.ts"
import { createMenus } from "./menus.ts"
import { Navigation } from "./navigation.ts"
import { bindPointer } from "./pointer.ts"
import { SectionTool } from "./section-tool.ts"
import { Shading } from "./shading.ts"
import { showStats } from "./stats-panel.ts"
import { readView, writeView } from "./view-text.ts"
import { Viewport } from "./viewport.ts"

const NOTICE_MS = 2500
/** Safari throws if `history.replaceState` is called in every frame. */
const LINK_DELAY_MS = 300

export class Viewer implements CommandTarget {
  /** A linked viewer keeps its view in the URL of the page. */
  readonly isLinked: boolean
  readonly viewport: Viewport
  readonly navigation: Navigation
  readonly shading: Shading
  readonly section: SectionTool
  readonly measure: MeasureTool
  readonly #root: HTMLElement
  readonly #commands: Command[]
  /** The view that the URL currently stores. */
  #linkedView = ""
  #linkTimer = 0
  #noticeTimer = 0
  /** This notice stays visible until the mesh has settled. */
  #errorNotice = ""

  constructor(root: HTMLElement, mesh: ClusteredMesh, isLinked: boolean) {
    this.isLinked = isLinked
    this.#root = root
    this.viewport = new Viewport(findElement(root, "canvas"), mesh)
    this.navigation = new Navigation(this.viewport)
    this.shading = new Shading(mesh)
    this.section = new SectionTool(root, this.viewport)
    this.measure = new MeasureTool(root, this.viewport)
    this.#commands = listCommands(this)
    const refreshMenus = createMenus(root, this.#commands, (command, key) => this.#runCommand(command, key))
    const keyboard = new Keyboard(root, this.navigation, (key, isOnSurface) => this.#onKey(key, isOnSurface))
    bindPointer(this.viewport.canvas, {
      hover: (ndc) => this.navigation.zoomTarget.copy(ndc),
      tap: (ndc) => this.measure.pickPoint(ndc),
      doubleTap: (ndc) => {
        if (!this.measure.points) this.navigation.focusAt(ndc)
      },
    })
    this.#watchLoading(mesh)
    this.viewport.beforeFrame = (now) => {
      keyboard.applyHeldKeys(now)
      this.navigation.updateCamera(now)
      this.shading.applyToMesh(this.section.isOn)
    }
    this.viewport.afterFrame = () => {
      this.measure.updateOverlay()
      this.#refreshStats()
      refreshMenus()
      clearTimeout(this.#linkTimer)
      if (isLinked) this.#linkTimer = window.setTimeout(() => this.#updateUrl(), LINK_DELAY_MS)
    }
  }

  get view(): string {
    return writeView(this)
  }

  set view(text: string) {
    readView(this, text)
    this.#linkedView = this.view
  }

  get showsStats(): boolean {
    return findElement<HTMLDetailsElement>(this.#root, "#stats").open
  }

  set showsStats(open: boolean) {
    Object.assign(findElement(this.#root, "#stats"), { open, hidden: !open })
  }

  get showsHelp(): boolean {
    return !findElement(this.#root, "#keys").hidden
  }

  set showsHelp(shows: boolean) {
    const help = findElement(this.#root, "#keys")
    if (help.matches(":focus-within")) findElement(this.#root, "#surface").focus()
    help.hidden = !shows
  }

  copyLink(): void {
    this.#updateUrl()
    // `navigator.clipboard` exists only in a secure context, and the user may deny access.
    Promise.resolve()
      .then(() => navigator.clipboard.writeText(location.href))
      .then(
        () => this.#showNotice("The link is copied."),
        () => this.#showNotice("Copy the link from the address bar."),
      )
  }

  #updateUrl(): void {
    const { view } = this
    if (view !== this.#linkedView) history.replaceState(history.state, "", `${location.href.split("#")[0]}#${view}`)
    this.#linkedView = view
  }

  #runCommand(command: Command, key: string): void {
    command.keys[key]()
    const hasToggleButton = command.icon && typeof command.getState?.() !== "string"
    if (!hasToggleButton) this.#showNotice(describeCommand(command))
    this.viewport.invalidate()
  }

  #onKey(key: string, isOnSurface: boolean): boolean {
    const command = this.#commands.find(({ keys }) => Object.hasOwn(keys, key))
    if (command) this.#runCommand(command, key)
    else if (key === "enter" && isOnSurface) {
      if (this.measure.points) this.measure.pickPoint(new Vector2())
      else this.navigation.focusAt(new Vector2())
    } else if (key === "escape" && (this.showsHelp || this.measure.points)) {
      this.showsHelp = false
      this.measure.points = undefined
    } else return false
    return true
  }

  #showNotice(text: string): void {
    const notice = findElement(this.#root, "#notice")
    setText(notice, text)
    clearTimeout(this.#noticeTimer)
    this.#noticeTimer = window.setTimeout(() => setText(notice, this.#errorNotice), NOTICE_MS)
  }

  #watchLoading(mesh: ClusteredMesh): void {
    const bar = findElement<HTMLProgressElement>(this.#root, "#progress")
    mesh.addEventListener("progress", ({ loaded, total }) => {
      if (loaded < total) bar.hidden = false
      bar.value = loaded / (total || 1)
      this.#refreshStats()
    })
    mesh.addEventListener("error", ({ error }) => {
      this.#errorNotice = `Some detail is missing. ${error.message}`
      this.#showNotice(this.#errorNotice)
      this.#refreshStats()
    })
    mesh.addEventListener("settled", () => {
      bar.hidden = true
      if (this.#errorNotice) this.#showNotice("")
      this.#errorNotice = ""
      this.#refreshStats()
    })
  }

  #refreshStats(): void {
    const panel = findElement(this.#root, "#stats")
    if (!panel.hidden) showStats(panel, this.viewport.mesh.stats)
  }

  /** The caller disposes of the mesh first. */
  dispose(): void {
    clearTimeout(this.#linkTimer)
    clearTimeout(this.#noticeTimer)
    this.shading.dispose()
    this.navigation.dispose()
    this.viewport.dispose()
  }
}
