// Compares ray hits and exported geometry with brute-force results.
import { writeFileSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { createSampleMesh } from "../test/fixtures/sample.ts"
import { buildKnot, buildModel } from "./support/models.js"
import { oldestAndNewestThree, openTestScene } from "./support/test-scene.js"

/** Rotates and scales the mesh, and adds `createRandomRay`, which aims from any direction at its center region. */
async function setUp(testScene, options) {
  const { THREE } = testScene
  const [mesh, source] = await Promise.all([testScene.load(options), testScene.loadSource()])
  for (const object of [mesh, source]) {
    object.rotation.set(0.3, 0.5, 0.1)
    object.scale.set(-1.2, 0.8, 1)
    object.updateMatrixWorld()
  }
  THREE.MathUtils.seededRandom(1)
  const point = (size) => new THREE.Vector3(...[0, 0, 0].map(() => size * (THREE.MathUtils.seededRandom() - 0.5)))
  testScene.createRandomRay = () => {
    const origin = point(12)
    return new THREE.Raycaster(origin, point(4).sub(origin).normalize(), 0.5, 9)
  }
}

describe.each(oldestAndNewestThree)("on %s", (three) => {
  test("Raycaster gives every hit on the drawn triangles, as it does on a Mesh of them, for 1,000 rays", async () => {
    const { testScene } = await openTestScene({ three })
    await testScene.evaluate(setUp, { pixelError: 3, backfaceCull: false })
    const { hits, mismatchCount } = await testScene.evaluate(async (testScene) => {
      const { THREE, mesh } = testScene
      testScene.setCamera([2, 2, 11, 0, 0, 0])
      await testScene.renderUntilSettled()
      const plain = new THREE.Mesh(new THREE.BufferGeometry(), mesh.material)
      plain.geometry.setAttribute("position", new THREE.BufferAttribute(testScene.captureTriangles(), 3))
      plain.matrixWorld.copy(mesh.matrixWorld)
      let [hits, mismatchCount] = [0, 0]
      for (let i = 0; i < 1000; i++) {
        mesh.material.side = [THREE.FrontSide, THREE.BackSide, THREE.DoubleSide][i % 3]
        const raycaster = testScene.createRandomRay()
        const [actual, reference] = [raycaster.intersectObject(mesh), raycaster.intersectObject(plain)]
        const isEqualHit = (hit, k) =>
          hit.point.distanceTo(reference[k].point) +
            Math.abs(hit.distance - reference[k].distance) +
            hit.face.normal.distanceTo(reference[k].face.normal) <
          1e-9
        hits += actual.length
        mismatchCount += actual.length !== reference.length || !actual.every(isEqualHit)
      }
      return { hits, mismatchCount }
    })
    expect([hits > 500, mismatchCount]).toEqual([true, 0])
  })

  test("raycastExact hits the source, with its normal and UV, for 1,000 rays and with no render", async () => {
    const { testScene } = await openTestScene({ three, models: { model: await buildKnot(5000) } })
    await testScene.evaluate(setUp, {})
    const worst = await testScene.evaluate(async (testScene) => {
      const rays = Array.from({ length: 1000 }, testScene.createRandomRay)
      const exactHits = await Promise.all(rays.map((raycaster) => testScene.mesh.raycastExact(raycaster)))
      const worst = { hits: 0, disagreements: 0, offSurface: 0, normal: 0, uv: 0, world: 0 }
      for (const [i, actual] of exactHits.entries()) {
        const [reference] = rays[i].intersectObject(testScene.source)
        // A ray that grazes the surface may just miss it.
        if (!actual !== !reference || (actual && Math.abs(actual.distance - reference.distance) > 0.005))
          worst.disagreements++
        else if (actual) {
          const offset = testScene.source.worldToLocal(reference.point.clone()).sub(actual.point)
          worst.hits++
          worst.offSurface = Math.max(worst.offSurface, Math.abs(offset.dot(reference.face.normal)))
          worst.normal = Math.max(worst.normal, actual.normal.angleTo(reference.normal))
          worst.uv = Math.max(worst.uv, actual.uv.distanceTo(reference.uv))
          worst.world = Math.max(worst.world, actual.worldPoint.distanceTo(reference.point))
        }
      }
      return worst
    })
    // Half of a step of the 16-bit grid, along each axis.
    expect(worst.offSurface).toBeLessThan((Math.sqrt(3) * 7) / 2 ** 17)
    expect([worst.hits > 400, worst.disagreements < 4]).toEqual([true, true])
    expect([worst.normal < 0.03, worst.uv < 1e-3, worst.world < 0.005]).toEqual([true, true, true])
  })

  test("toGeometry is watertight and within its error, regardless of slots", async () => {
    const { testScene } = await openTestScene({ three })
    const [coarse, finest] = await testScene.evaluate(async (testScene) => {
      const { THREE } = testScene
      const [mesh, source] = await Promise.all([testScene.load({ slots: 20 }), testScene.loadSource()])
      const sourcePoints = source.getObjectByProperty("isMesh", true).geometry.attributes.position
      const results = []
      for (const error of [0.05, 0]) {
        const { index, attributes } = await mesh.toGeometry({ error, positionsOnly: !error })
        const edges = new Set(
          index.array.keys().map((i) => `${index.getX(i)} ${index.getX(i % 3 === 2 ? i - 2 : i + 1)}`),
        )
        const isClosed = [...edges].every((edge) => edges.has(edge.split(" ").reverse().join(" ")))
        const [triangle, point, nearest] = [new THREE.Triangle(), new THREE.Vector3(), new THREE.Vector3()]
        let farthest = 0
        for (let v = 0; error && v < sourcePoints.count; v += 150) {
          let min = Infinity
          point.fromBufferAttribute(sourcePoints, v)
          for (let i = 0; i < index.count; i += 3) {
            triangle.setFromAttributeAndIndices(attributes.position, ...index.array.subarray(i, i + 3))
            min = Math.min(min, triangle.closestPointToPoint(point, nearest).distanceTo(point))
          }
          farthest = Math.max(farthest, min)
        }
        const corners = Float32Array.from(
          new THREE.BufferGeometry().setIndex(index).setAttribute("position", attributes.position).toNonIndexed()
            .attributes.position.array,
        )
        const openEdges = testScene.countOpenEdges(corners, { containsPoint: () => true })
        results.push({ triangles: index.count / 3, isClosed, openEdges, farthest, names: Object.keys(attributes) })
      }
      return results
    })
    expect(coarse).toMatchObject({ openEdges: 0, names: ["position", "normal", "uv"] })
    expect([coarse.triangles < 30_000, coarse.farthest > 0.005, coarse.farthest <= 0.05]).toEqual([true, true, true])
    expect(finest).toMatchObject({ triangles: 60_024, isClosed: true, names: ["position"] })
  })
})

test("far from the origin, raycastExact returns source coordinates and fetches a small fraction of the build", async () => {
  const offset = [500_000, 5_400_000, 300]
  const { positions, indices } = createSampleMesh({ triangles: 200_000 })
  const write = (path) => {
    const rows = (array, row) =>
      Array.from({ length: array.length / 3 }, (_, i) => row([...array.subarray(3 * i, 3 * i + 3)]))
    const vertices = rows(positions, (point) => `v ${point.map((value, k) => value + offset[k]).join(" ")}`)
    writeFileSync(path, [...vertices, ...rows(indices, (face) => `f ${face.map((v) => v + 1).join(" ")}`)].join("\n"))
  }
  const { testScene } = await openTestScene({
    models: { model: await buildModel("far-knot", write, [], "source.obj") },
  })
  const top = positions.reduce((best, z, i) => (i % 3 === 2 && z > positions[best] ? i : best), 2)
  const highestPoint = [...positions.subarray(top - 2, top + 1)].map((value, k) => value + offset[k])
  const { point, fraction } = await testScene.evaluate(async (testScene, [x, y, z]) => {
    const { THREE } = testScene
    const mesh = await testScene.load()
    const ray = new THREE.Ray(new THREE.Vector3(x, y, z + 1).sub(mesh.origin), new THREE.Vector3(0, 0, -1))
    const { point } = await mesh.raycastExact(ray)
    const { bytes } = await (await fetch("/model/built/manifest.json")).json()
    return { point: point.toArray(), fraction: mesh.stats.network.bytes / bytes }
  }, highestPoint)
  expect(point).toEqual(highestPoint.map((value) => expect.closeTo(value, 3.7)))
  expect(fraction).toBeLessThan(0.05)
})
