// Describes what a build draws, independently of the order of clusters, triangles and corners.
import { TestScene } from "./test-scene.js"

const [COLUMNS, ROWS] = [6, 6]
const testScene = new TestScene()

/** The hash covers the exact bits of each corner and the winding of each triangle. */
async function hashTriangles(corners) {
  const bits = new Uint32Array(corners.buffer)
  const triangles = Array.from({ length: bits.length / 9 }, (_, t) => {
    const [a, b, c] = [0, 3, 6].map((offset) => bits.subarray(9 * t + offset, 9 * t + offset + 3).join())
    return [`${a} ${b} ${c}`, `${b} ${c} ${a}`, `${c} ${a} ${b}`].sort()[0]
  })
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(triangles.sort().join(";")))
  return `${triangles.length} ${new DataView(hash).getBigUint64(0).toString(16)}`
}

/** Returns the mean red, green, blue and alpha of each cell of a grid. */
function createThumbnail({ width, height, data }) {
  const sums = new Array(4 * COLUMNS * ROWS).fill(0)
  for (const [i, value] of data.entries()) {
    const [x, y] = [(i >> 2) % width, Math.floor((i >> 2) / width)]
    sums[4 * (Math.floor((y * ROWS) / height) * COLUMNS + Math.floor((x * COLUMNS) / width)) + (i & 3)] += value
  }
  return sums.map((sum) => Math.round((sum * COLUMNS * ROWS) / (width * height)))
}

/** Returns the mean of each component of each attribute over all corners, weighted by a function of position. */
function computeMoments({ index, attributes }) {
  const weights = Array.from(
    index.array,
    (v) => 1 + Math.sin(5 * attributes.position.getX(v) + 3 * attributes.position.getY(v)),
  )
  const getWeightedMean = ({ array, itemSize }, k) =>
    weights.reduce((sum, weight, i) => sum + weight * array[itemSize * index.array[i] + k], 0) / weights.length
  return Object.keys(attributes)
    .sort()
    .flatMap((name) =>
      Array.from({ length: attributes[name].itemSize }, (_, k) => getWeightedMean(attributes[name], k)),
    )
    .map((mean) => Number(mean.toFixed(5)))
}

/**
 * Resolves to these properties of `/NAME/built`:
 * - `cuts`: the count and hash of the triangles at each `detailCap`, up to the root
 * - `images`: thumbnails of a cut halfway up and of the finest, in the build's own materials
 * - `attributes`, `materials`: the moments, and the index count of each material, for the finest and coarsest levels
 */
export async function describeDrawing(name) {
  const mesh = await testScene.load({ pixelError: 1e-6, backfaceCull: false, occlusionCull: false }, name)
  const { center, radius } = mesh.geometry.boundingSphere
  testScene.setCamera([center.x, center.y, center.z + 2.5 * radius, ...center])
  const settleAtDetailCap = async (detailCap) => {
    mesh.detailCap = detailCap
    testScene.renderWithoutDraws()
    await mesh.settled()
  }
  const [cuts, pictures] = [[], []]
  while (cuts.length < 3 || cuts.at(-1) !== cuts.at(-3)) {
    await settleAtDetailCap(cuts.length)
    cuts.push(await hashTriangles(testScene.captureTriangles()))
  }
  cuts.length -= 2
  for (const detailCap of [cuts.length >> 1, 0]) {
    await settleAtDetailCap(detailCap)
    pictures.push(...createThumbnail(testScene.captureImage()))
  }
  const geometries = [await mesh.toGeometry({ error: 0 }), await mesh.toGeometry({ error: 10 * radius })]
  mesh.removeFromParent().dispose()
  return {
    origin: [...mesh.origin],
    cuts,
    materials: geometries.map(({ groups }) => groups.map(({ count }) => count)),
    attributes: geometries.flatMap(computeMoments),
    pictures,
  }
}
