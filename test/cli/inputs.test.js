// Builds PLY, OBJ and STL files with the CLI. test/c/mesh_file_test.c tests the readers themselves.
import { closeSync, openSync, writeFileSync, writeSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { encodeAsciiPly, encodeAsciiStl, encodeBinaryPly, encodeBinaryStl, encodeObj } from "../fixtures/mesh-files.ts"
import { createSampleMesh } from "../fixtures/sample.ts"
import { buildWithReport, expectBuildFailure } from "./support/cli.js"
import { createTempDirectory } from "./support/files.js"
import { createTetrahedron, packGlb, writeInput } from "./support/glb.js"
import { closeToPoint } from "./support/matchers.js"

const buildBytes = (bytes, name, flags) => buildWithReport(writeInput(bytes, name).input, createTempDirectory(), flags)

test("a mesh builds identically regardless of its format, file name and decimal separator", async () => {
  const mesh = createSampleMesh({ triangles: 3000, normals: false })
  mesh.positions = mesh.positions.map((value) => Math.round(value * 64) / 64)
  const { head, triangles } = await buildBytes(encodeBinaryPly(mesh), "a.ply")
  expect(triangles).toBe(mesh.indices.length / 3)
  const addWindowsFormatting = (bytes) => `\ufeff${bytes}`.replaceAll("\n", "\r\n\r\n").replaceAll(" ", " \t")
  expect((await buildBytes(addWindowsFormatting(encodeAsciiPly(mesh)), "Größe 1.PLY")).head).toBe(head)
  expect((await buildBytes(addWindowsFormatting(encodeObj(mesh)).replaceAll(".", ","), "模型.Obj")).head).toBe(head)
  expect((await buildBytes(addWindowsFormatting(encodeAsciiStl(mesh)), "a.STL")).head).toBe(
    (await buildBytes(encodeBinaryStl(mesh), "a.stl")).head,
  )
})

test("a PLY file's geometry may start beyond 4 GiB", async () => {
  const compactPly = encodeBinaryPly(createTetrahedron())
  const gapBytes = 5 * 2 ** 30
  const headerLength = compactPly.indexOf("end_header\n") + "end_header\n".length
  const header = `${compactPly.subarray(0, headerLength)}`.replace(
    "element",
    `element gap ${gapBytes / 8}\nproperty double a\n$&`,
  )
  const { input } = writeInput(header, "a.ply")
  const descriptor = openSync(input, "r+")
  writeSync(descriptor, compactPly, headerLength, compactPly.length - headerLength, header.length + gapBytes) // The file is sparse.
  closeSync(descriptor)
  expect((await buildWithReport(input, createTempDirectory())).head).toBe((await buildBytes(compactPly, "a.ply")).head)
})

test("files of several formats are merged into one model", async () => {
  const translateTetrahedron = (x) => ({
    ...createTetrahedron(),
    positions: createTetrahedron().positions.map((value, i) => value + (i % 3 ? 0 : x)),
  })
  const files = {
    "a.glb": packGlb(createTetrahedron()),
    "b.ply": encodeBinaryPly(translateTetrahedron(2)),
    "c.obj": encodeObj(translateTetrahedron(4)),
    "d.stl": encodeBinaryStl(translateTetrahedron(6)),
  }
  const directory = createTempDirectory()
  for (const [name, bytes] of Object.entries(files)) writeFileSync(join(directory, name), bytes)
  const report = await buildWithReport(
    Object.keys(files).map((name) => join(directory, name)),
    createTempDirectory(),
  )
  expect(report).toMatchObject({
    triangles: 16,
    bounds: { min: closeToPoint([0, 0, 0]), max: closeToPoint([7, 2, 4]) },
  })
})

test("--up z rotates z to y, without mirroring", async () => {
  const { bounds } = await buildBytes(encodeObj(createTetrahedron()), "a.obj", ["--up", "z"])
  expect(bounds).toEqual({ min: closeToPoint([0, 0, -2]), max: closeToPoint([1, 4, 0]) })
})

test("--mesh selects an object of an OBJ file, and an unknown name lists the objects", async () => {
  const text = `o lid\n${encodeObj(createTetrahedron())}o flap\nf 1 2 3\n`
  expect((await buildBytes(text, "a.obj", ["--mesh", "flap"])).triangles).toBe(1)
  expect(await expectBuildFailure(writeInput(text, "a.obj"), "lid", ["--mesh", "wheel"])).toContain("flap")
})

test.each([
  ["a.ply", encodeBinaryPly],
  ["a.ply", encodeAsciiPly],
  ["a.obj", encodeObj],
])("survey coordinates keep millimeter precision (%s)", async (name, encodeMesh) => {
  const corner = [500_000, 5_400_000, 300]
  const positions = Float64Array.from(createTetrahedron().positions, (value, i) => corner[i % 3] + value * 1.001)
  const { origin, bounds } = await buildBytes(encodeMesh({ ...createTetrahedron(), positions }), name)
  expect(bounds).toEqual({ min: closeToPoint(corner), max: closeToPoint([500_001.001, 5_400_002.002, 304.004]) })
  expect(Math.abs(origin[1] - corner[1])).toBeLessThan(10)
})

test("ignored features are reported, and dropped triangles are counted", async () => {
  const report = await buildBytes(
    `mtllib gone.mtl\n${encodeObj(createTetrahedron())}v nan 0 0\nf 1 2 5\nf 1 1 2\np 1\n`,
    "a.obj",
  )
  expect(report).toMatchObject({ triangles: 4, droppedTriangles: 2 })
  expect(report.leftOut).toEqual(["points", 'the materials in "gone.mtl", which is missing'])
})

test.each([
  ["a.ply", encodeBinaryPly(createTetrahedron()).subarray(0, -3), "truncated"],
  ["a.ply", encodeBinaryPly({ ...createTetrahedron(), indices: Uint32Array.of(0, 1, 9) }), "byte"],
  ["a.ply", `${encodeAsciiPly(createTetrahedron())}`.replace("face 4", "face 4000000000"), "declares 4000000000"],
  ["a.stl", encodeBinaryStl(createTetrahedron()).fill(255, 80, 84), "declares 4294967295"],
  ["a.obj", "v 0 0 0\n", "point cloud"],
  ["a.obj", "", "empty"],
  ["a.FBX", "Kaydara FBX Binary", "theia normalise"],
])("invalid input is rejected with its path, and leaves no files (%s, case %#)", (name, bytes, expectedMessage) =>
  expectBuildFailure(writeInput(bytes, name), expectedMessage),
)
