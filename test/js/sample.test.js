import { Triangle, Vector3 } from "three"
import { expect, test } from "vitest"
import { createSampleMesh } from "../fixtures/sample.ts"

test.each([144, 1000, 30_000])("a sample of %i triangles has about that many", (triangles) => {
  expect(createSampleMesh({ triangles }).indices.length / 3 / triangles).toBeCloseTo(1, 1)
})

test.each([false, true])("the sample is closed and manifold by position (UVs %s)", (uvs) => {
  const { positions, indices } = createSampleMesh({ triangles: 5000, uvs })
  const getPositionKey = (corner) => positions.subarray(3 * indices[corner], 3 * indices[corner] + 3).join()
  const edges = Array.from(indices, (_, corner) => [
    getPositionKey(corner),
    getPositionKey(corner % 3 === 2 ? corner - 2 : corner + 1),
  ])
  const distinct = new Set(edges.map(([from, to]) => `${from} ${to}`))
  expect(distinct.size).toBe(edges.length)
  expect(edges.filter(([from, to]) => !distinct.has(`${to} ${from}`))).toEqual([])
})

test("the sample's faces and normals point outward", () => {
  const { positions, normals, indices } = createSampleMesh({ triangles: 20_000 })
  const vector = (array, corner) => new Vector3().fromArray(array, 3 * indices[corner])
  let volume = 0
  let leastAgreement = 1
  for (let corner = 0; corner < indices.length; corner += 3) {
    const [a, b, c] = [0, 1, 2].map((i) => vector(positions, corner + i))
    leastAgreement = Math.min(leastAgreement, Triangle.getNormal(a, b, c, new Vector3()).dot(vector(normals, corner)))
    volume += a.dot(b.cross(c))
  }
  expect(volume).toBeGreaterThan(0)
  expect(leastAgreement).toBeGreaterThan(0)
})

test("the seed determines the shape", () => {
  const shape = (seed) => createSampleMesh({ triangles: 5000, seed }).positions
  expect(shape(1)).toEqual(shape(1))
  expect(shape(1)).not.toEqual(shape(2))
})
