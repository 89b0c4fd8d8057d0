// Finds cracks and overlaps in the drawn triangles of a closed surface.
import { Vector3 } from "three"

/**
 * Counts the edges in the frustum whose half-edges in the two directions differ in number. Corners are
 * equal only if they are bit-identical. `corners` has three coordinates for each, in the frustum's space.
 */
export function countOpenEdges(corners, frustum) {
  const ids = new Map()
  const inFrustum = []
  const [bits, point] = [new Int32Array(corners.buffer), new Vector3()]
  const vertices = Array.from({ length: corners.length / 3 }, (_, corner) => {
    const key = `${bits[3 * corner]} ${bits[3 * corner + 1]} ${bits[3 * corner + 2]}`
    if (!ids.has(key)) ids.set(key, inFrustum.push(frustum.containsPoint(point.fromArray(corners, 3 * corner))) - 1)
    return ids.get(key)
  })
  const balances = new Map()
  for (const [corner, from] of vertices.entries()) {
    const to = vertices[corner % 3 === 2 ? corner - 2 : corner + 1]
    if (!inFrustum[from] && !inFrustum[to]) continue
    const edge = Math.min(from, to) * ids.size + Math.max(from, to)
    balances.set(edge, (balances.get(edge) ?? 0) + Math.sign(to - from))
  }
  return [...balances.values()].filter((balance) => balance !== 0).length
}
