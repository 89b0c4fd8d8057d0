// Handles keyboard input. A key that moves the camera acts for as long as it is held.
import type { Navigation } from "./navigation.ts"

type Motion = (navigation: Navigation, seconds: number) => void

const MOTIONS: Record<string, Motion> = {
  arrowleft: (navigation, seconds) => navigation.turn(-seconds, 0),
  arrowright: (navigation, seconds) => navigation.turn(seconds, 0),
  arrowup: (navigation, seconds) => navigation.turn(0, seconds),
  arrowdown: (navigation, seconds) => navigation.turn(0, -seconds),
  w: (navigation, seconds) => navigation.move(0, 0, seconds / 2),
  s: (navigation, seconds) => navigation.move(0, 0, -seconds / 2),
  a: (navigation, seconds) => navigation.move(-seconds / 2, 0, 0),
  d: (navigation, seconds) => navigation.move(seconds / 2, 0, 0),
  q: (navigation, seconds) => navigation.move(0, -seconds / 2, 0),
  e: (navigation, seconds) => navigation.move(0, seconds / 2, 0),
  "+": (navigation, seconds) => navigation.zoom(seconds),
  "=": (navigation, seconds) => navigation.zoom(seconds),
  "-": (navigation, seconds) => navigation.zoom(-seconds),
}
/** The motion that a key press applies immediately, so that a press shorter than a frame has an effect. */
const PRESS_SECONDS = 0.03
const MAX_FRAME_SECONDS = 0.1

type KeyHandler = (key: string, isOnSurface: boolean) => boolean

export class Keyboard {
  readonly #navigation: Navigation
  readonly #onKey: KeyHandler
  /** The map is keyed by `code`, because Shift can change a key's character before the key is released. */
  readonly #heldKeys = new Map<string, Motion>()
  #speed = 1
  #lastMs = 0

  /** `onKey` receives each key that does not move the camera, in lower case, and returns whether it handled the key. */
  constructor(root: HTMLElement, navigation: Navigation, onKey: KeyHandler) {
    this.#navigation = navigation
    this.#onKey = onKey
    root.addEventListener("keydown", (event) => {
      if (this.#handleKeyDown(event)) event.preventDefault()
    })
    root.addEventListener("keyup", (event) => {
      this.#heldKeys.delete(event.code)
      if (!event.shiftKey) this.#speed = 1
    })
    root.addEventListener("focusout", () => this.#heldKeys.clear())
  }

  /** Returns whether the key was handled. */
  #handleKeyDown(event: KeyboardEvent): boolean {
    const key = event.key.toLowerCase()
    const target = event.target as Element
    const isArrow = key.startsWith("arrow")
    // Shortcuts are left to the browser. AltGr, which many layouts need for brackets, is Ctrl+Alt, or Alt on macOS.
    if (event.metaKey || (event.ctrlKey && !event.altKey) || (event.altKey && /^[a-z]/.test(key))) return false
    if (isArrow && target.closest("#section, #keys")) return false
    this.#speed = event.shiftKey ? 3 : 1
    if (!Object.hasOwn(MOTIONS, key)) return this.#onKey(key, target.id === "surface")
    if (this.#heldKeys.has(event.code)) return true
    this.#heldKeys.set(event.code, MOTIONS[key])
    this.#lastMs = performance.now()
    MOTIONS[key](this.#navigation, PRESS_SECONDS)
    return true
  }

  applyHeldKeys(now: number): void {
    const seconds = Math.min(Math.max(now - this.#lastMs, 0) / 1000, MAX_FRAME_SECONDS)
    this.#lastMs = now
    for (const motion of this.#heldKeys.values()) motion(this.#navigation, this.#speed * seconds)
  }
}
