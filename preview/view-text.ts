// Serializes a view for a link, in the source's coordinates: "eye=0,1,5&target=0,0,0&section=x,0.5".
import { Vector3 } from "three"
import { formatLength } from "./format.ts"
import { SHADINGS } from "./shading.ts"
import type { ViewerState } from "./viewer-state.ts"

export function writeView({ viewport, navigation, section, measure, shading }: ViewerState): string {
  const { eye, target } = navigation.pose
  const scale = Math.min(eye.distanceTo(target), viewport.sphere.radius) / 100
  const formatPoints = (...points: Vector3[]) =>
    points.flatMap((point) => [...point].map((n) => +formatLength(n, scale)))
  const fields = [
    `eye=${formatPoints(eye.add(viewport.mesh.origin))}`,
    `target=${formatPoints(target.add(viewport.mesh.origin))}`,
    navigation.isFlying && "fly",
    section.isOn && `section=${section.text}`,
    measure.points && `measure=${formatPoints(...measure.points)}`,
    shading.name !== "materials" && `shading=${shading.name}`,
  ]
  return fields.filter(Boolean).join("&")
}

/** Returns the points before the first that is incomplete or invalid. */
function readPoints(text: string | null): Vector3[] {
  const numbers = (text ?? "").split(",").map(Number.parseFloat)
  const points = []
  for (let offset = 0; [0, 1, 2].every((k) => Math.abs(numbers[offset + k]) < 1e30); offset += 3)
    points.push(new Vector3().fromArray(numbers, offset))
  return points
}

/** A missing or invalid field, as in a truncated link, takes its default. */
export function readView({ viewport, navigation, section, measure, shading }: ViewerState, text: string): void {
  const fields = new URLSearchParams(text)
  const [eye, target] = ["eye", "target"].map((name) => readPoints(fields.get(name))[0]?.sub(viewport.mesh.origin))
  if (eye && target && !eye.equals(target)) navigation.pose = { eye, target }
  else navigation.frameModel()
  navigation.isFlying = fields.has("fly")
  section.text = fields.get("section") ?? ""
  measure.points = fields.has("measure") ? readPoints(fields.get("measure")).slice(0, 2) : undefined
  shading.name = SHADINGS.find((name) => name === fields.get("shading")) ?? "materials"
}
