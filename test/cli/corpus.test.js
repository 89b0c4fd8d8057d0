// Builds files from real exporters, which are in the directory THEIA_CORPUS.
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { buildWithReport, runCli } from "./support/cli.js"
import { CORPUS_DIRECTORY, createTempDirectory } from "./support/files.js"

describe.skipIf(!CORPUS_DIRECTORY)("every triangle is built or counted as dropped, and the root is small, for", () => {
  const expectationsPath = join(CORPUS_DIRECTORY ?? "", "formats/expected.json")
  const samples = existsSync(expectationsPath) ? JSON.parse(readFileSync(expectationsPath, "utf8")) : []
  test.each([
    ...samples
      .filter(({ file }) => !file.endsWith(".fbx"))
      .map(({ file, triangles }) => [`formats/${file}`, triangles]),
    ["kinds/2CylinderEngine.glb", 121_496, { materials: 7 }],
    ["kinds/2CylinderEngine-gpu-instancing.glb", 121_496, { materials: 7 }],
    ["kinds/cad-ADIS16480.stl", 7436],
    ["kinds/mountain.obj", 50_562],
    ["scans/dragon.glb", 767_572],
    ["scans/fuze/fuze.obj", 1000, { images: 1 }],
    ["scans/igea-tristrips.ply", 268_686],
    ["scans/laurana-vcolor.ply", 50_000, { colours: true }],
    ["scans/specimen.glb", 100_000, { images: 3 }],
    ["scans/tiles-193-materials.glb", 519_691, { materials: 193, images: 193 }],
  ])("%s", async (name, triangles, expectedFields = {}) => {
    const outputDirectory = createTempDirectory()
    const report = await buildWithReport(join(CORPUS_DIRECTORY, name), outputDirectory)
    expect(report.triangles + report.droppedTriangles).toBe(triangles)
    expect(report.rootTriangles).toBeLessThanOrEqual(500 + 4 * report.materials)
    expect(report).toMatchObject(expectedFields)
    await runCli(["inspect", outputDirectory])
  })
})

test.skipIf(!CORPUS_DIRECTORY)(
  "no level of the dragon, which has small outlying components, declares four times its measured error",
  async () => {
    const source = join(CORPUS_DIRECTORY, "scans/dragon.glb")
    const outputDirectory = createTempDirectory()
    await buildWithReport(source, outputDirectory)
    const stdout = await runCli(["inspect", outputDirectory, "--no-scan", "--json", "--measure", source])
    for (const { declared, measured } of JSON.parse(stdout).measurement.levels)
      expect(declared.max).toBeLessThan(4 * measured.max)
  },
)
