// `theia lod`. test/c/lod_test.c tests border detection and connected components.
import { readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import sharp from "sharp"
import { PlaneGeometry } from "three"
import { describe, expect, test } from "vitest"
import { encodeBinaryPly, encodeObj } from "../fixtures/mesh-files.ts"
import { createSampleMesh } from "../fixtures/sample.ts"
import { runCli, tryCli } from "./support/cli.js"
import { CORPUS_DIRECTORY, createTempDirectory, hashDirectory } from "./support/files.js"
import { writeInput, writeTetrahedron } from "./support/glb.js"
import { listOpenEdges, listPrimitives, listTriangles, runLod, splitIntoQuadrants } from "./support/lod.js"

const writeKnot = (triangles = 20_000) =>
  writeInput(encodeBinaryPly(createSampleMesh({ triangles })), "knot 1.ply").input
const pluck = (levels, name) => levels.map((level) => level[name])
const sortAscending = (values) => values.toSorted((a, b) => a - b)

/** Returns a terrain of 40 by 40 units around `center`. Its heights are multiples of 1/32, so they are exact. */
function createHills(center = [0, 0, 0]) {
  const { attributes, index } = new PlaneGeometry(40, 40, 40, 40).rotateX(-Math.PI / 2)
  const planePositions = attributes.position.array
  const getHeight = (x, z) => Math.round(64 * Math.sin(x / 5) * Math.cos(z / 7)) / 32
  const positions = Float64Array.from(planePositions, (value, i) => {
    const axis = i % 3
    return center[axis] + (axis === 1 ? getHeight(planePositions[i - 1], planePositions[i + 1]) : value)
  })
  return { positions, indices: Uint32Array.from(index.array), uvs: attributes.uv.array }
}

test("by default there are four levels, from 1/400 of the extent, each with its measured error", async () => {
  const { tiles, outputDirectory } = await runLod(writeKnot())
  const [{ levels, bounds }] = tiles
  const extent = Math.max(...bounds.max.map((value, axis) => value - bounds.min[axis]))
  expect(pluck(levels, "target")).toEqual(
    [1, 2.5, 6.25, 15.625].map((factor) => expect.closeTo((factor * extent) / 400, 5)),
  )
  expect(pluck(levels, "triangles")).toEqual(sortAscending(pluck(levels, "triangles")).reverse())
  expect(pluck(levels, "geometricError")).toEqual(sortAscending(levels.map(({ measured }) => measured.max)))
  for (const level of levels) {
    const { target, reported, measured, geometricError } = level
    expect(reported / target).toBeCloseTo(1, 1)
    expect(Object.values(measured).slice(1)).toEqual(sortAscending(Object.values(measured).slice(1)))
    expect(measured.p95).toBeLessThan(target)
    expect(level.adequateFrom).toBeCloseTo((geometricError * 1080) / (2 * Math.tan(Math.PI / 6) * 16))
    expect(level.root.getExtras()).toEqual({ geometricError })
    const [primitive] = listPrimitives(level)
    const indices = primitive.getIndices().getArray()
    expect(indices).toBeInstanceOf(Uint16Array)
    expect(indices.length).toBe(3 * level.triangles)
    expect([...new Set(indices)]).toEqual([...Array(primitive.getAttribute("POSITION").getCount()).keys()])
  }
  const { root } = JSON.parse(readFileSync(join(outputDirectory, "tileset.json"), "utf8"))
  const listChain = (tile) => [
    ...(tile.children ? listChain(tile.children[0]) : []),
    [tile.content.uri, tile.geometricError],
  ]
  expect(listChain(root)).toEqual(levels.map(({ geometricError }, i) => [`knot_1.lod${i}.glb`, geometricError]))
})

test("errors are in source units, and 0 keeps the source", async () => {
  const input = writeKnot(140_000)
  const [source, simplified] = (
    await runLod(input, ["--errors", "0,0.1", "--screen-error", "2", "--screen-height", "100", "--fov", "90"])
  ).tiles[0].levels
  expect(source).toMatchObject({
    triangles: createSampleMesh({ triangles: 140_000 }).indices.length / 3,
    geometricError: 0,
  })
  expect(listPrimitives(source)[0].getIndices().getArray()).toBeInstanceOf(Uint32Array)
  expect(simplified.adequateFrom).toBeCloseTo(25 * simplified.geometricError)
  const { levels } = (await runLod(input, ["--levels", "2", "--first-error", "0.025", "--step", "4"])).tiles[0]
  expect(pluck(levels, "target")).toEqual([0.025, 0.1])
  expect(levels[1].triangles).toBe(simplified.triangles)
})

test("normal and UV weights each increase the triangle count, and --threads changes nothing", async () => {
  const { input } = writeInput(encodeObj(createSampleMesh({ triangles: 20_000, uvs: true })), "knot.obj")
  const runWithWeights = (normal, uv, threads = "2") =>
    runLod(input, ["--errors", "0.05,0.1", "--normal-weight", normal, "--uv-weight", uv, "--threads", threads])
  const unweighted = await runWithWeights("0", "0")
  const normals = await runWithWeights("1", "0")
  const uvs = await runWithWeights("0", "500")
  for (const { tiles } of [normals, uvs])
    expect(tiles[0].levels[0].triangles).toBeGreaterThan(1.2 * unweighted.tiles[0].levels[0].triangles)
  expect(hashDirectory((await runWithWeights("1", "0", "1")).outputDirectory)).toEqual(
    hashDirectory(normals.outputDirectory),
  )
})

describe("adjacent tiles share their borders at any pair of levels", () => {
  async function expectMatchingBorders(mesh, [x, z], flags = []) {
    const inputs = splitIntoQuadrants(mesh, x, z).map(
      (quadrant) => writeInput(encodeBinaryPly(quadrant), "tile.ply").input,
    )
    const { tiles } = await runLod(inputs, flags)
    expect(tiles.map(({ levels }) => levels[0].file)).toEqual(
      ["", "-2", "-3", "-4"].map((suffix) => `tile${suffix}.lod0.glb`),
    )
    for (const { levels, triangles } of tiles) {
      expect(pluck(levels, "borderKept")).toEqual([1, 1, 1, 1])
      expect(levels[3].triangles).toBeLessThan(triangles / 3)
    }
    const outerBorders = [0, 1].map((shift) =>
      listOpenEdges(tiles.flatMap(({ levels }, i) => listTriangles(levels[(i + 3 * shift) % 4]))),
    )
    expect(outerBorders[0]).toEqual(outerBorders[1])
    return outerBorders[0]
  }

  test.each([[[]], [["--compress", "meshopt"]], [["--compress", "draco"]]])("%s", async (flags) => {
    expect(await expectMatchingBorders(createHills(), [3, -2], flags)).toHaveLength(160)
  })

  test("at survey coordinates", async () => {
    expect(
      await expectMatchingBorders(createHills([500_000.125, 300, 5_400_000.0625]), [500_003, 5_400_000]),
    ).toHaveLength(160)
  })

  test.skipIf(!CORPUS_DIRECTORY)("in a real terrain", async () => {
    const lines = readFileSync(join(CORPUS_DIRECTORY, "kinds/mountain.obj"), "utf8").split("\n")
    const readTokens = (keyword) =>
      lines.filter((line) => line.startsWith(keyword)).flatMap((line) => line.trim().split(/ +/).slice(1))
    const positions = Float32Array.from(readTokens("v "))
    const centroid = [0, 2].map((axis) =>
      positions.reduce((sum, value, i) => sum + (i % 3 === axis ? (3 * value) / positions.length : 0), 0),
    )
    await expectMatchingBorders(
      { positions, indices: readTokens("f ").map((corner) => Number.parseInt(corner, 10) - 1) },
      centroid,
    )
  })
})

test("a level that is limited by its border has a note, and --no-lock-border simplifies the border", async () => {
  const { input } = writeInput(encodeBinaryPly(createHills()), "hills.ply")
  expect(await runCli(["lod", input, createTempDirectory(), "--errors", "3"])).toMatch(
    /100%\nLevel 0 is limited by its locked border/,
  )
  expect((await runLod(input, ["--errors", "3", "--no-lock-border"])).tiles[0].levels[0].borderKept).toBeLessThan(0.2)
})

test("compression makes the files smaller", async () => {
  const input = writeKnot()
  const getLevelBytes = async (...flags) => (await runLod(input, ["--levels", "1", ...flags])).tiles[0].levels[0].bytes
  const uncompressedBytes = await getLevelBytes()
  for (const method of ["meshopt", "draco"])
    expect(await getLevelBytes("--compress", method)).toBeLessThan(0.7 * uncompressedBytes)
})

test("materials are kept, with their maps packed for glTF and halved in size at each level", async () => {
  const text = `mtllib a.mtl\n${encodeObj(createHills())}`
    .replace("f ", "usemtl leaf\nf ")
    .replace("\nf 800/", "\nusemtl red\nf 800/")
  const { directory, input } = writeInput(text, "a.obj")
  writeFileSync(
    join(directory, "a.mtl"),
    "newmtl leaf\nmap_Kd 10.webp\nmap_d 20.png\nmap_Pr 30.png\nmap_Pm -s 2 3 1 40.png\nbump 30.png\nnewmtl red\nKd 1 0 0\nillum 0\nmap_Kd 10.webp",
  )
  for (const name of ["10.webp", "20.png", "30.png", "40.png"]) {
    const gray = Number.parseInt(name, 10)
    await sharp({ create: { width: 128, height: 64, channels: 3, background: { r: gray, g: gray, b: gray } } }).toFile(
      join(directory, name),
    )
  }
  const { tiles, leftOut } = await runLod(input, ["--levels", "3"])
  expect(leftOut).toEqual(["bump maps"])
  const readFirstTexel = async (texture) => [...(await sharp(texture.getImage()).raw().toBuffer()).subarray(0, 4)]
  for (const [i, level] of tiles[0].levels.entries()) {
    const [leaf, red] = listPrimitives(level).map((primitive) => primitive.getMaterial())
    expect([leaf.getName(), leaf.getAlphaMode(), red.listExtensions()[0].extensionName]).toEqual([
      "leaf",
      "MASK",
      "KHR_materials_unlit",
    ])
    expect(level.root.listTextures().map((texture) => texture.getSize())).toEqual(Array(3).fill([128 >> i, 64 >> i]))
    expect(await readFirstTexel(leaf.getBaseColorTexture())).toEqual([...Array(3).fill(expect.closeTo(10, -0.5)), 20])
    expect(await readFirstTexel(leaf.getMetallicRoughnessTexture())).toEqual([255, 30, 40, 255])
    expect(leaf.getBaseColorTextureInfo().getExtension("KHR_texture_transform").getScale()).toEqual([1, -1])
    // The plane's v decreases with z, and OBJ's v is the reverse of glTF's.
    const primitive = listPrimitives(level)[1]
    const [[, , z], [, v]] = ["POSITION", "TEXCOORD_0"].map((name) => primitive.getAttribute(name).getElement(0, []))
    expect(v).toBeCloseTo(0.5 + z / 40)
  }
})

test("sRGB vertex colors are converted to linear", async () => {
  const { tiles } = await runLod(
    writeInput("v 0 0 0 128 0 255\nv 1 0 0 128 0 255\nv 0 1 0 128 0 255\nf 1 2 3\n", "a.obj").input,
  )
  expect(listPrimitives(tiles[0].levels[3])[0].getAttribute("COLOR_0").getElement(0, [])).toEqual([
    expect.closeTo(0.216, 3),
    0,
    1,
    1,
  ])
})

test("--force replaces an earlier chain, and nothing else", async () => {
  const { input, outputDirectory } = writeTetrahedron()
  await runCli(["lod", input, outputDirectory])
  writeFileSync(join(outputDirectory, "mine.glb"), "")
  expect((await tryCli(["lod", input, outputDirectory])).stderr).toContain("--force")
  await runCli(["lod", input, outputDirectory, "--force", "--levels", "1"])
  expect(readdirSync(outputDirectory)).toEqual(["mine.glb", "model.lod0.glb", "tileset.json"])
  expect((await tryCli(["lod", join(outputDirectory, "model.lod0.glb"), outputDirectory, "--force"])).stderr).toContain(
    "Rename it",
  )
  writeFileSync(join(outputDirectory, "tileset.json"), '{"asset":{"version":"1.1"}}')
  expect((await tryCli(["lod", input, outputDirectory, "--force"])).stderr).toContain("will not be replaced")
})

test("a target error below the simplifier's precision has a note", async () => {
  const side = 60
  const gridPoints = Array.from({ length: side * side }, (_, i) => [i % side, Math.floor(i / side)])
  const vertices = gridPoints.map(([x, y]) => `v ${x * 8.3} ${y * 8.3} ${x * 0.31 + y * 0.17}\n`)
  const faces = gridPoints.map(([x, y], i) => (x && y ? `f ${i - side} ${i - side + 1} ${i + 1} ${i}\n` : ""))
  const { input, outputDirectory } = writeInput([...vertices, ...faces].join(""), "slope.obj")
  expect(await runCli(["lod", input, outputDirectory, "--errors", "0.001"])).toContain(
    "Level 0 keeps more triangles than",
  )
})

test("--force keeps level files that the tileset does not list, and refuses to overwrite them", async () => {
  const { input, outputDirectory } = writeTetrahedron()
  await runCli(["lod", input, outputDirectory, "--levels", "1"])
  for (const name of ["statue.lod0.glb", "model.lod1.glb"]) writeFileSync(join(outputDirectory, name), "mine")
  await runCli(["lod", input, outputDirectory, "--force", "--levels", "1"])
  expect((await tryCli(["lod", input, outputDirectory, "--force"])).stderr).toContain(
    "model.lod1.glb is not part of a build",
  )
  expect(readdirSync(outputDirectory)).toEqual(["model.lod0.glb", "model.lod1.glb", "statue.lod0.glb", "tileset.json"])
})

test.each([
  ["v 0 0 0\nf 1 1 1\n", [], "no triangle with any area"],
  ["v 0 0 0\nv 1e30 0 0\nv 0 1 0\nf 1 2 3\n", [], "Scale the mesh down"],
  ["v 0 0 0", ["--errors", "2,1"], "increasing"],
  ["v 0 0 0", ["--errors", "1", "--step", "2"], "cannot be used with"],
  ["v 0 0 0", ["--levels", "99"], "from 1 to 32"],
])("invalid input is rejected, and leaves no files (%#)", async (text, flags, expectedMessage) => {
  const { directory, input, outputDirectory } = writeInput(text, "a.obj")
  expect(await tryCli(["lod", input, outputDirectory, ...flags])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(expectedMessage),
  })
  expect(readdirSync(directory)).toEqual(["a.obj"])
})

test
  .skipIf(!CORPUS_DIRECTORY)
  .each([
    "scans/specimen.glb",
    "scans/fuze/fuze.obj",
    "scans/laurana-vcolor.ply",
    "kinds/cad-ADIS16480.stl",
    "kinds/2CylinderEngine.glb",
  ])("the levels of %s are valid glTF, and near their targets", async (name) => {
  for (const { measured, target } of (await runLod(join(CORPUS_DIRECTORY, name))).tiles[0].levels)
    expect(measured.p95).toBeLessThan(target)
})
