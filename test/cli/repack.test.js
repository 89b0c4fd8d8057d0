// `theia repack`, `theia build --format`, and `theia inspect` on formats 2 to 4.
import { cpSync, existsSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { writeSample } from "../fixtures/sample.ts"
import { expectCliFailure, inspectBuild, runCli } from "./support/cli.js"
import { createTempDirectory, hashDirectory, readManifestJson } from "./support/files.js"

const getLevelCounts = ({ levels }) => levels.map(({ pages, clusters, triangles }) => [pages, clusters, triangles])

async function buildInFormat(format, flags = []) {
  const directory = createTempDirectory()
  const [input, outputDirectory, repackDirectory] = ["sample.glb", "built", "other"].map((name) =>
    join(directory, name),
  )
  await writeSample(input, { triangles: 6000, uvs: true })
  await runCli(["build", input, outputDirectory, "--format", `${format}`, ...flags])
  return { input, outputDirectory, repackDirectory }
}

test.each([
  [3, 4],
  [4, 5],
  [5, 3],
  [5, 5],
])("format %i becomes format %i with the same hierarchy, and the bytes are printed", async (from, to) => {
  const { outputDirectory, repackDirectory } = await buildInFormat(from, ["--group", "4", "--max-tris", "64"])
  const stdout = await runCli(["repack", outputDirectory, repackDirectory, "--format", `${to}`])
  const before = await inspectBuild(outputDirectory)
  const after = await inspectBuild(repackDirectory)
  expect([before.format, after.format]).toEqual([from, to])
  expect(getLevelCounts(after)).toEqual(getLevelCounts(before))
  expect(after.scan.openEdges).toBe(0)
  const [bytesBefore, bytesAfter] = [before, after].map(({ bytes }) => bytes.toLocaleString("en"))
  expect(stdout).toContain(`${bytesBefore} bytes in format ${from} became ${bytesAfter} in format ${to}`)
})

test.each([4, 5])("--position-bits makes format %i smaller, within the new grid", async (format) => {
  const { outputDirectory, repackDirectory } = await buildInFormat(format, ["--position-bits", "16"])
  await runCli(["repack", outputDirectory, repackDirectory, "--format", `${format}`, "--position-bits", "11"])
  const before = await inspectBuild(outputDirectory)
  const after = await inspectBuild(repackDirectory)
  expect(after.triangles).toBe(before.triangles)
  expect(after.bytes).toBeLessThan(before.bytes)
  expect(after.gridStep / before.gridStep).toBeCloseTo(32, 1)
  expect(Math.abs(after.bounds.max[0] - before.bounds.max[0])).toBeLessThan(after.gridStep)
})

test("a repack in place requires --force, and keeps files that are not part of the build", async () => {
  const { outputDirectory } = await buildInFormat(3)
  const { triangles } = readManifestJson(outputDirectory)
  writeFileSync(join(outputDirectory, "level-99.bin"), "mine")
  await expectCliFailure(["repack", outputDirectory, outputDirectory], "--force")
  for (const format of [4, 3, 5, 5, 4]) {
    await runCli(["repack", outputDirectory, outputDirectory, "--force", "--format", `${format}`])
    expect(await inspectBuild(outputDirectory)).toMatchObject({ format, triangles })
    const levels = readManifestJson(outputDirectory).levels?.map(({ file }) => file) ?? []
    const remainingNames = readdirSync(outputDirectory).filter((name) => format < 5 || !name.startsWith("theia-"))
    expect(remainingNames.sort()).toEqual([...levels, "level-99.bin", "manifest.json"].sort())
  }
})

test.each([4, 5])("format %i is not repacked in place if a secondary manifest needs its files", async (format) => {
  const { outputDirectory } = await buildInFormat(format)
  cpSync(join(outputDirectory, "manifest.json"), join(outputDirectory, "west.json"))
  const before = hashDirectory(outputDirectory)
  await expectCliFailure(
    ["repack", outputDirectory, `${outputDirectory}/.`, "--force", "--position-bits", "10"],
    "that west.json needs",
  )
  expect(hashDirectory(outputDirectory)).toEqual(before)
})

test("a repack in place is rejected if the new format would lose a field", async () => {
  const { outputDirectory } = await buildInFormat(5)
  writeFileSync(
    join(outputDirectory, "manifest.json"),
    JSON.stringify({ ...readManifestJson(outputDirectory), detailCap: 1 }),
  )
  await expectCliFailure(
    ["repack", outputDirectory, outputDirectory, "--force", "--format", "4"],
    "detailCap. Repack it into another",
  )
})

test("an unrelated file with the name of a level file is not replaced", async () => {
  const { outputDirectory } = await buildInFormat(5)
  writeFileSync(join(outputDirectory, "level-0.bin"), "mine")
  const before = hashDirectory(outputDirectory)
  await expectCliFailure(
    ["repack", outputDirectory, outputDirectory, "--force", "--format", "4"],
    "level-0.bin is not part of a build",
  )
  expect(hashDirectory(outputDirectory)).toEqual(before)
})

test("settings that the format cannot store are rejected, and leave no files", async () => {
  const { input, repackDirectory } = await buildInFormat(5)
  const flags = ["--format", "4", "--max-tris", "512", "--max-verts", "512", "--quiet"]
  await expectCliFailure(["build", input, repackDirectory, ...flags], "--max-verts")
  await expectCliFailure(["build", input, repackDirectory, "--format", "2"], "Expected 3, 4 or 5")
  expect(existsSync(repackDirectory)).toBe(false)
})

test("a corrupt page or manifest is reported, and a repack in place then changes nothing", async () => {
  const { outputDirectory } = await buildInFormat(4)
  const manifest = readManifestJson(outputDirectory)
  const changes = [
    [{ recordGrid: undefined }, 'invalid manifest field "recordGrid"'],
    [{ levels: [{ file: "../level-0.bin", byteLength: 1 }] }, 'invalid manifest field "levels[0].file"'],
    [{ roots: [{ ...manifest.roots[0], offset: 1e9 }] }, 'invalid manifest field "roots[0].offset"'],
    [{ roots: [{ ...manifest.roots[0], id: 7e6 }] }, "has another id in its header"],
    [{ pageCount: 2 }, "more pages than the manifest counts"],
    [{ triangles: 1 }, "declares triangles as 1"],
    [{ maxPageVertices: 1 }, "declares maxPageVertices as 1"],
  ]
  for (const [change, expectedMessage] of changes) {
    writeFileSync(join(outputDirectory, "manifest.json"), JSON.stringify({ ...manifest, ...change }))
    await expectCliFailure(["inspect", outputDirectory], expectedMessage)
  }
  writeFileSync(join(outputDirectory, "manifest.json"), JSON.stringify(manifest))
  const path = join(outputDirectory, "level-1.bin")
  writeFileSync(path, readFileSync(path).fill(255, 4, 8))
  const before = hashDirectory(outputDirectory)
  await expectCliFailure(
    ["repack", outputDirectory, outputDirectory, "--force"],
    `at byte 0 of ${path}, has a header that does not match`,
  )
  expect(hashDirectory(outputDirectory)).toEqual(before)
  truncateSync(path, 10)
  await expectCliFailure(["inspect", outputDirectory], `${path} has 10 bytes`)
})

const REFERENCE_DIRECTORY = join(process.env.THEIA_CORPUS ?? "", "reference/builds")

describe.skipIf(!process.env.THEIA_CORPUS || !existsSync(REFERENCE_DIRECTORY))("the reference builds", () => {
  test.each([2, 3, 4])("format %i repacks to at most half of format 4's bytes", async (format) => {
    const from = join(REFERENCE_DIRECTORY, `format${format}`)
    const to = join(createTempDirectory(), "repacked")
    await runCli(["repack", from, to])
    const [before, after, format4] = await Promise.all(
      [from, to, join(REFERENCE_DIRECTORY, "format4")].map((directory) => inspectBuild(directory)),
    )
    expect(after).toMatchObject({ triangles: 8112, crackedGroups: 0, scan: { openEdges: 0 } })
    expect(getLevelCounts(after).slice(0, -1)).toEqual(getLevelCounts(before).slice(0, -1))
    expect(after.bytes).toBeLessThanOrEqual(format4.bytes / 2)
  })

  test("repack repairs the bounding spheres that inspect reports in format 4", async () => {
    const outputDirectory = join(createTempDirectory(), "copy")
    cpSync(join(REFERENCE_DIRECTORY, "format4"), outputDirectory, { recursive: true })
    expect((await inspectBuild(outputDirectory)).repairs.join()).toMatch(/stick out.*too large/)
    await runCli(["repack", outputDirectory, `${outputDirectory}-again`, "--format", "4"])
    expect((await inspectBuild(`${outputDirectory}-again`)).repairs.join()).not.toContain("spheres")
  })

  /** Reads the header and the records of a level's first page. Each record is an array of 32-bit words. */
  function readFirstPage(outputDirectory, level, recordWordCount) {
    const bytes = readFileSync(join(outputDirectory, `level-${level}.bin`))
    const readWord = (i) => bytes.readUInt32LE(4 * i)
    const readRecord = (i) => Array.from({ length: recordWordCount }, (_, k) => readWord(6 + i * recordWordCount + k))
    return {
      id: readWord(0),
      vertices: readWord(2),
      indices: readWord(3),
      records: Array.from({ length: readWord(1) }, (_, i) => readRecord(i)),
    }
  }

  const toFloat32 = (word) => new Float32Array(Uint32Array.of(word).buffer)[0]
  const getLow16 = (word) => word & 0xffff
  const getHigh16 = (word) => word >>> 16
  const RECORD_DECODERS = {
    3: (record) => ({
      level: record[0],
      child: [record[2], record[24], record[26]],
      indices: [record[3], record[4]],
      vertices: [record[5], record[6]],
      errors: [toFloat32(record[7]), toFloat32(record[12])],
      radii: [toFloat32(record[11]), toFloat32(record[16])],
      cutoff: toFloat32(record[23]),
      unused: record[30] | record[31],
    }),
    4: (record) => ({
      level: record[0] & 255,
      child: [record[4], (record[0] >> 8) & 255, record[6]],
      indices: [getLow16(record[1]), getHigh16(record[1])],
      vertices: [getLow16(record[2]), (record[0] >> 16) & 255],
      errors: [toFloat32(record[8]), toFloat32(record[9])],
      radii: [getHigh16(record[11]), getHigh16(record[13])],
      cutoff: (record[3] >> 16) / 32767,
      unused: (record[0] >>> 24) | getHigh16(record[16]),
    }),
  }

  test.each([3, 4])(
    "a new build in format %i has the same manifest fields and record fields as the reference",
    async (format) => {
      const newBuild = join(createTempDirectory(), "built")
      const referenceBuild = join(REFERENCE_DIRECTORY, `format${format}`)
      await runCli(["build", join(REFERENCE_DIRECTORY, "source.glb"), newBuild, "--format", `${format}`])
      function getSchema(value) {
        if (Array.isArray(value)) return [getSchema(value[0])]
        if (typeof value === "object") return Object.entries(value).map(([key, field]) => [key, getSchema(field)])
        return typeof value
      }
      expect(getSchema(readManifestJson(newBuild))).toEqual(getSchema(readManifestJson(referenceBuild)))

      for (const [outputDirectory, level] of [newBuild, referenceBuild].flatMap((outputDirectory) =>
        [0, 1].map((level) => [outputDirectory, level]),
      )) {
        const page = readFirstPage(outputDirectory, level, format === 3 ? 32 : 17)
        const ends = [0, 0]
        for (const record of page.records.map(RECORD_DECODERS[format])) {
          expect(record).toMatchObject({ level, unused: 0 })
          expect([record.indices[0], record.vertices[0]]).toEqual(ends)
          ends[0] += record.indices[1]
          ends[1] += record.vertices[1]
          const noChild = [0xffffffff, format === 3 ? 0xffffffff : 255, 0]
          expect(record.child).toEqual(level === 0 ? noChild : [expect.any(Number), 0, expect.any(Number)])
          expect(record.errors[0] > 0).toBe(level > 0)
          expect(record.errors[0]).toBeLessThanOrEqual(record.errors[1])
          expect(record.radii[0]).toBeLessThanOrEqual(record.radii[1])
          expect(Math.abs(record.cutoff)).toBeLessThanOrEqual(1)
        }
        expect(ends).toEqual([page.indices, page.vertices])
      }
    },
  )
})
