import { readdirSync, statSync } from "node:fs"
import { join } from "node:path"
import { Box3 } from "three"
import { expect, test } from "vitest"
import { buildAndInspect, buildSample, buildWithReport, inspectBuild, runCli, tryCli } from "./support/cli.js"
import { createTempDirectory, hashDirectory, readManifestJson } from "./support/files.js"
import { writeTetrahedron } from "./support/glb.js"
import { closeToPoint } from "./support/matchers.js"

test.each([
  { normals: false, uvs: false },
  { normals: true, uvs: false },
  { normals: false, uvs: true },
  { normals: true, uvs: true },
])("the manifest describes the source and the files (normals $normals, UVs $uvs)", async (attributes) => {
  const { outputDirectory, mesh } = await buildSample({ triangles: 10_000, ...attributes })
  const manifest = readManifestJson(outputDirectory)
  const fileNames = readdirSync(outputDirectory).filter((name) => name !== "manifest.json")
  const { min, max } = new Box3().setFromArray(mesh.positions)

  for (const name of fileNames) expect(name).toMatch(/^theia-[0-9a-f]{16}\.bin$/)
  expect(manifest).toEqual({
    format: 5,
    head: expect.toBeOneOf(fileNames),
    triangles: mesh.indices.length / 3,
    bytes: fileNames.reduce((sum, name) => sum + statSync(join(outputDirectory, name)).size, 0),
    origin: [0, 0, 0],
    bounds: { min: closeToPoint(min.toArray()), max: closeToPoint(max.toArray()) },
  })
})

test("the summary table has the same levels as inspect reports", async () => {
  const { outputDirectory, stdout } = await buildSample({ triangles: 10_000 })
  const { levels } = await inspectBuild(outputDirectory)
  const rows = stdout.split("\n").map((line) => line.trim().replaceAll(",", "").split(/ +/))
  expect(rows.slice(0, levels.length + 1)).toEqual([
    ["level", "pages", "clusters", "triangles", "bytes"],
    ...levels.map(({ pages, clusters, triangles, bytes }, i) => [i, pages, clusters, triangles, bytes].map(String)),
  ])
})

test("without a terminal, progress is a few plain lines with increasing percentages", async () => {
  const { input } = await buildSample({ triangles: 50_000 })
  const { stderr } = await tryCli(["build", input, createTempDirectory()])
  expect(stderr).toMatch(/^(Building \d+%\n){2,11}$/)
  const percents = stderr.match(/\d+/g).map(Number)
  expect(percents).toEqual(percents.toSorted((a, b) => a - b))
})

test("--position-bits, --max-tris and --group change the build, and --threads does not", async () => {
  const { input, outputDirectory } = await buildSample({ triangles: 20_000 })
  const buildWith = (...flags) => buildAndInspect(input, createTempDirectory(), flags)

  const coarse = await buildWith("--position-bits", "12")
  const fine = await buildWith("--position-bits", "16")
  expect(coarse.gridStep / fine.gridStep).toBeCloseTo(16, 1)
  expect(coarse.bytes).toBeLessThan(fine.bytes)

  const [finestLevel] = (await buildWith("--max-tris", "16")).levels
  expect(finestLevel.triangles / finestLevel.clusters).toBeLessThanOrEqual(16)

  const smallGroups = await buildWith("--group", "4")
  const largeGroups = await buildWith("--group", "32")
  expect(smallGroups.levels[0].pages).toBeGreaterThan(4 * largeGroups.levels[0].pages)

  for (const threads of ["1", "5"]) {
    const variant = createTempDirectory()
    await runCli(["build", input, variant, "--threads", threads])
    expect(hashDirectory(variant)).toEqual(hashDirectory(outputDirectory))
  }
})

test("the other hierarchy and precision flags change the build, and --partition does not", async () => {
  const { input } = await buildSample({ triangles: 20_000, uvs: true })
  const buildWith = (...flags) => buildWithReport(input, createTempDirectory(), flags)
  const defaultReport = await buildWith()

  // A connected surface has fewer than twice as many triangles as vertices.
  const [finestLevel] = (await buildWith("--max-verts", "16")).levels
  expect(finestLevel.triangles / finestLevel.clusters).toBeLessThan(32)

  const { levels } = await buildWith("--max-group", "4")
  expect(levels[0].clusters / levels[0].pages).toBeLessThanOrEqual(4)

  const { triangles } = await buildWith("--target-tris", "5000")
  expect(triangles).toBeLessThanOrEqual(5000)
  expect(triangles).toBeGreaterThan(4000)

  expect((await buildWith("--precision", "0.01")).gridStep).toBeCloseTo(0.01, 6)
  expect((await buildWith("--partition")).head).toBe(defaultReport.head)
  // test/c/build_closure_test.c tests the effects of these two flags.
  for (const flag of ["--permissive", "--regularize"]) {
    const variant = await buildWith(flag)
    expect(variant.head).not.toBe(defaultReport.head)
    expect(variant.triangles).toBe(defaultReport.triangles)
  }
})

test.each([
  ["--position-bits", "99", /--position-bits must be an integer from \d+ to \d+/],
  ["--max-tris", "1", /--max-tris must be an integer from \d+ to \d+/],
  ["--group", "4.5", /--group.*Expected a non-negative integer/],
  ["--memory", "2000", /--memory.*such as 512M or 2G/],
  ["--temp", "no/such/directory", /--temp.*No such directory/],
  ["--threads", "many", /--threads.*Expected a non-negative integer/],
])("%s %s is rejected", async (flag, value, expectedPattern) => {
  const { directory, input, outputDirectory } = writeTetrahedron()
  const { status, stderr } = await tryCli(["build", input, outputDirectory, flag, value])
  expect(status).toBe(1)
  expect(stderr).toMatch(expectedPattern)
  expect(readdirSync(directory)).toEqual(["model.glb"])
})

test("--group must not exceed --max-group, and its default is lowered to --max-group", async () => {
  const { input, outputDirectory } = writeTetrahedron()
  const { status, stderr } = await tryCli(["build", input, outputDirectory, "--group", "8", "--max-group", "4"])
  expect([status, stderr]).toEqual([1, expect.stringContaining("--group 8 exceeds --max-group 4")])
  for (const format of ["4", "5"])
    await runCli(["build", input, `${outputDirectory}${format}`, "--max-group", "3", "--format", format])
})

test("a missing native tool is reported with the commands that build it", async () => {
  const { directory, input, outputDirectory } = writeTetrahedron()
  const { status, stderr } = await tryCli(["build", input, outputDirectory], { THEIA_NATIVE: join(directory, "none") })
  expect(status).toBe(1)
  expect(stderr).toContain("cmake --preset native")
})
