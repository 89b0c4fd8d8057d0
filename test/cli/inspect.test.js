import { readFileSync, rmSync, truncateSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { buildSample, expectCliFailure, inspectBuild, runCli } from "./support/cli.js"
import { createTempDirectory } from "./support/files.js"

async function createBuild() {
  const sample = await buildSample({ triangles: 10_000 })
  const manifestPath = join(sample.outputDirectory, "manifest.json")
  const manifest = JSON.parse(readFileSync(manifestPath, "utf8"))
  return { ...sample, manifest, manifestPath, headPath: join(sample.outputDirectory, manifest.head) }
}

function expectInspectFailure(outputDirectory, expectedMessage) {
  return expectCliFailure(["inspect", outputDirectory, "--json"], expectedMessage)
}

test("--json prints one object, with the manifest's fields and the levels down to a small root", async () => {
  const { outputDirectory, manifest, mesh } = await createBuild()
  const report = await inspectBuild(outputDirectory)
  expect(report).toMatchObject(manifest)
  expect(report.levels[0].triangles).toBe(mesh.indices.length / 3)
  expect(report.levels.at(-1).triangles).toBe(report.rootTriangles)
  expect(report.rootTriangles).toBeLessThanOrEqual(500)
})

test("the table is the same as the one that the build printed", async () => {
  const { outputDirectory, stdout } = await createBuild()
  const [table] = stdout.split("Maximum quantization error")
  expect(await runCli(["inspect", outputDirectory, "--no-scan"])).toBe(`${table}No errors in ${outputDirectory}\n`)
})

test("the scan counts open edges and each level's triangle defects, unless --no-scan is given", async () => {
  const { outputDirectory } = await createBuild()
  const { scan, levels } = await inspectBuild(outputDirectory)
  expect(scan.openEdges).toBe(0)
  expect(scan.levels).toHaveLength(levels.length)
  expect(scan.levels[0]).toEqual({ degenerate: 0, inverted: 0, folded: 0 })
  expect(await runCli(["inspect", outputDirectory])).toMatch(/level +degenerate +inverted +folded\n.*0 open edges/s)
  expect(JSON.parse(await runCli(["inspect", outputDirectory, "--json", "--no-scan"]))).not.toHaveProperty("scan")
})

function flipLastBit(path) {
  const bytes = readFileSync(path)
  bytes[bytes.length - 1] ^= 1
  writeFileSync(path, bytes)
}

test.each([
  ["missing", rmSync],
  ["empty", truncateSync],
  ["wrong by one bit", flipLastBit],
])("a file that is %s is reported by name", async (_, corruptFile) => {
  const { outputDirectory, manifest, headPath } = await createBuild()
  corruptFile(headPath)
  await expectInspectFailure(outputDirectory, manifest.head)
})

test("a manifest that disagrees with the binary files is an error", async () => {
  const { outputDirectory, manifest, manifestPath } = await createBuild()
  const { min, max } = manifest.bounds
  const changes = {
    triangles: { triangles: manifest.triangles + 1 },
    bytes: { bytes: manifest.bytes - 1 },
    origin: { origin: [0, 0, 1e-9] },
    colours: { colours: true },
    "bounds.min": { bounds: { min: max, max } },
    "bounds.max": { bounds: { min, max: min } },
  }
  for (const [field, change] of Object.entries(changes)) {
    writeFileSync(manifestPath, JSON.stringify({ ...manifest, ...change }))
    await expectInspectFailure(outputDirectory, `declares ${field} as`)
  }
})

test("a directory without a manifest is an error", () =>
  expectInspectFailure(createTempDirectory(), "not a directory with a manifest.json"))

test("a build may be specified by the path of its manifest", async () => {
  const { outputDirectory } = await buildSample({ triangles: 500 })
  const manifest = join(outputDirectory, "manifest.json")
  expect(await runCli(["inspect", manifest])).toBe(await runCli(["inspect", outputDirectory]))
  expect(await runCli(["repack", manifest, outputDirectory, "--force"])).toContain(`Repacked ${outputDirectory} into`)
})
