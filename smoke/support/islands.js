// A worst-case texture atlas: a rippled sheet from -1 to 1, whose UV islands are shuffled, with no padding and magenta
// between them. One row of islands is mirrored. Red follows x and green y, and blue is a fine checkerboard.
import { Document, NodeIO } from "@gltf-transform/core"
import { KHRMaterialsUnlit } from "@gltf-transform/extensions"
import sharp from "sharp"
import { buildModel } from "./models.js"

const [ISLANDS, QUADS, MIRRORED_ROW] = [16, 8, 5]

/**
 * `images` is 1, 4 or 16, each with a material of its own, and `side` is their combined size in texels. `twoSided` is
 * the number of double-sided materials.
 */
export async function writeIslands(path, { images = 1, side = 1024, format = "png", repeats = 1, twoSided = 0 } = {}) {
  const document = new Document()
  const buffer = document.createBuffer()
  const createAccessor = (type, array) => document.createAccessor().setBuffer(buffer).setType(type).setArray(array)
  const unlit = document.createExtension(KHRMaterialsUnlit)
  const mesh = document.createMesh()
  const [cell, cellsPerSide] = [side / ISLANDS, ISLANDS / Math.sqrt(images)]
  const [gutter, inner, size] = [cell / 8, (cell * 3) / 4, cellsPerSide * cell]

  for (let image = 0; image < images; image++) {
    const texels = Buffer.alloc(3 * size * size, Buffer.from([255, 0, 255]))
    const [positions, uvs, indices] = [[], [], []]
    for (let cellIndex = 0; cellIndex < cellsPerSide * cellsPerSide; cellIndex++) {
      const island = ((image * cellsPerSide * cellsPerSide + cellIndex) * 101) % ISLANDS ** 2
      const [column, row] = [island % ISLANDS, Math.floor(island / ISLANDS)]
      const [left, top] = [
        (cellIndex % cellsPerSide) * cell + gutter,
        Math.floor(cellIndex / cellsPerSide) * cell + gutter,
      ]
      const mirror = (fraction) => (row === MIRRORED_ROW ? 1 - fraction : fraction)
      for (let y = 0; y < inner; y++)
        for (let x = 0; x < inner; x++) {
          const fractions = [(column + mirror((x + 0.5) / inner)) / ISLANDS, (row + (y + 0.5) / inner) / ISLANDS]
          const color = [...fractions.map((fraction) => Math.round(40 + 180 * fraction)), ((x ^ y) >> 1) & 1 ? 80 : 20]
          texels.set(color, 3 * ((top + y) * size + left + x))
        }
      for (let j = 0; j <= QUADS; j++)
        for (let i = 0; i <= QUADS; i++) {
          const [x, y] = [column + i / QUADS, row + j / QUADS].map((coordinate) => (2 * coordinate) / ISLANDS - 1)
          const first = positions.push(x, y, 0.02 * Math.sin(9 * x) * Math.sin(7 * y)) / 3 - 1
          uvs.push((repeats * (left + mirror(i / QUADS) * inner)) / size, (top + (j / QUADS) * inner) / size)
          if (i < QUADS && j < QUADS) indices.push(...[0, 1, QUADS + 2, 0, QUADS + 2, QUADS + 1].map((n) => first + n))
        }
    }
    const bytes = await sharp(texels, { raw: { width: size, height: size, channels: 3 } })
      .toFormat(format)
      .toBuffer()
    const material = document
      .createMaterial(`part ${image}`)
      .setBaseColorTexture(document.createTexture().setMimeType(`image/${format}`).setImage(bytes))
      .setDoubleSided(image < twoSided)
      .setExtension("KHR_materials_unlit", unlit.createUnlit())
    const primitive = document
      .createPrimitive()
      .setAttribute("POSITION", createAccessor("VEC3", new Float32Array(positions)))
      .setAttribute("TEXCOORD_0", createAccessor("VEC2", new Float32Array(uvs)))
      .setIndices(createAccessor("SCALAR", new Uint32Array(indices)))
    mesh.addPrimitive(primitive.setMaterial(material))
  }
  document.getRoot().setDefaultScene(document.createScene().addChild(document.createNode().setMesh(mesh)))
  await new NodeIO().registerExtensions([KHRMaterialsUnlit]).write(path, document)
}

export function buildIslands(options = {}, flags = []) {
  const name = ["islands", ...Object.entries(options).flat(), ...flags].join("-")
  return buildModel(name, (path) => writeIslands(path, options), flags)
}

/**
 * For `testScene.evaluate`. Adds a camera that faces the sheet, and `testScene.settleSheetView(halfHeight, x, y)`,
 * which resolves once that view has settled. `testScene.measureSheet()` then renders it, and returns
 * - `maxError`: the largest error of red or green at any pixel, which reveals stretched textures
 * - `errorFraction`: the fraction of red and green values with an error above 20
 * - `blue`: the maximum of blue, which reveals magenta
 * - `contrast`: the standard deviation of blue, which is up to 30 where the finest texels show
 */
export function setUpSheet(testScene) {
  testScene.camera = new testScene.THREE.OrthographicCamera(-4 / 3, 4 / 3, 1, -1, 0.1, 10)
  testScene.setSheetCamera = (halfHeight, x = 0, y = 0) => {
    testScene.camera.position.set(x, y, 2)
    testScene.camera.zoom = 1 / halfHeight
    testScene.camera.updateProjectionMatrix()
  }
  testScene.setSheetCamera(1.05)
  testScene.settleSheetView = async (...view) => {
    testScene.setSheetCamera(...view)
    await testScene.runFrames(1)
    await testScene.mesh.settled()
    await testScene.runFrames(1)
  }
  testScene.measureSheet = () => {
    const { width, height, data } = testScene.captureImage()
    const { position, zoom } = testScene.camera
    let [maxError, errorCount, blue, sum, squares, pixels] = [0, 0, 0, 0, 0, 0]
    for (let pixel = 0; pixel < width * height; pixel++) {
      if (data[4 * pixel + 3] < 255) continue
      const offsets = [(pixel % width) + 0.5 - width / 2, Math.floor(pixel / width) + 0.5 - height / 2]
      for (const [axis, offset] of offsets.entries()) {
        const coordinate = position.getComponent(axis) + (2 * offset) / height / zoom
        const error = Math.abs(data[4 * pixel + axis] - (130 + 90 * coordinate))
        maxError = Math.max(maxError, error)
        errorCount += error > 20
      }
      const value = data[4 * pixel + 2]
      blue = Math.max(blue, value)
      sum += value
      squares += value ** 2
      pixels++
    }
    const contrast = Math.sqrt(Math.max(squares / pixels - (sum / pixels) ** 2, 0))
    return {
      maxError,
      errorFraction: errorCount / pixels / 2,
      blue,
      contrast,
      pixels,
      triangles: testScene.mesh.stats.drawnTriangles,
    }
  }
}
