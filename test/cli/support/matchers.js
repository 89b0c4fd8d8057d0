import { expect } from "vitest"

/** Matches an array of coordinates that equal those of `point` to three decimal places. */
export function closeToPoint(point) {
  return point.map((value) => expect.closeTo(value, 3))
}
