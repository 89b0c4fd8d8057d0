// Distinguishes taps and double taps from the drags that move the camera.
import { Vector2 } from "three"

const DRAG_THRESHOLD_PX = 6
const DOUBLE_TAP_MAX_PX = 30
const DOUBLE_TAP_MAX_MS = 400

/** Each handler receives the pointer's normalized device coordinates. */
export type PointerHandlers = Record<"hover" | "tap" | "doubleTap", (ndc: Vector2) => void>

const getDistancePx = (a: MouseEvent, b: MouseEvent): number => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY)

export function bindPointer(canvas: HTMLCanvasElement, handlers: PointerHandlers): void {
  function getNdc({ clientX, clientY }: MouseEvent): Vector2 {
    const { left, top, width, height } = canvas.getBoundingClientRect()
    return new Vector2((2 * (clientX - left)) / width - 1, 1 - (2 * (clientY - top)) / height)
  }
  let press: PointerEvent | undefined
  let lastTap: PointerEvent | undefined
  let isMouse = false
  canvas.addEventListener("pointerdown", (event) => {
    isMouse = event.pointerType === "mouse"
    press = event.isPrimary && event.button === 0 ? event : undefined
  })
  canvas.addEventListener("pointermove", (event) => {
    if (press && getDistancePx(press, event) > DRAG_THRESHOLD_PX) press = undefined
    handlers.hover(getNdc(event))
  })
  canvas.addEventListener("pointerup", (event) => {
    if (!press) return
    press = undefined
    // Some browsers dispatch no `dblclick` for touches. A mouse uses `dblclick`, which respects the system's interval.
    const isDoubleTap =
      lastTap &&
      event.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MAX_MS &&
      getDistancePx(lastTap, event) < DOUBLE_TAP_MAX_PX
    lastTap = isDoubleTap || event.pointerType === "mouse" ? undefined : event
    if (isDoubleTap) handlers.doubleTap(getNdc(event))
    else handlers.tap(getNdc(event))
  })
  canvas.addEventListener("dblclick", (event) => {
    if (isMouse) handlers.doubleTap(getNdc(event))
  })
}
