// Which color maps a build streams, and the files that it creates for them.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import sharp from "sharp"
import { expect, test } from "vitest"
import { writeIslands } from "../../smoke/support/islands.js"
import { buildWithReport, FIXED_RSS_ENV, runCli, tryCli } from "./support/cli.js"
import { createTempDirectory, readManifestJson } from "./support/files.js"

async function buildManifest(input, outputDirectory, flags, env) {
  const report = await buildWithReport(input, outputDirectory, flags, env)
  return { ...readManifestJson(outputDirectory), report, outputDirectory }
}

async function buildIslands(options, flags) {
  const input = join(createTempDirectory(), "a.glb")
  await writeIslands(input, options)
  return { input, ...(await buildManifest(input, `${input}-built`, flags)) }
}

/** Returns the decoded texels of each tile in index order, or undefined for an empty tile. */
async function readTiles({ outputDirectory, tiles }) {
  const index = readFileSync(join(outputDirectory, tiles.index))
  const bytes = Buffer.concat(tiles.files.map((name) => readFileSync(join(outputDirectory, name))))
  const decoded = []
  let tileOffset = 0
  // An index entry is the tile's length and its checksum, of 4 bytes each.
  for (let entryOffset = 0; entryOffset < index.length; entryOffset += 8) {
    const tileBytes = bytes.subarray(tileOffset, tileOffset + index.readUInt32LE(entryOffset))
    tileOffset += tileBytes.length
    decoded.push(tileBytes.length > 0 ? await sharp(tileBytes).raw().toBuffer() : undefined)
  }
  return decoded
}

test("images become tiles without their gutter colors, and one baked material follows the source's", async () => {
  const built = await buildIslands({ images: 4 })
  expect([built.images, built.tiles.size, built.colours]).toEqual([undefined, [1024, 1024], true])
  expect(built.materials.map(({ streamedMap }) => streamedMap?.at.join())).toEqual([
    ...["0,0", "512,0", "0,512", "512,512"],
    undefined,
  ])
  expect([built.materials[4].baked, built.report.materials, built.report.images]).toEqual([true, 4, 4])
  const tiles = await readTiles(built)
  expect(tiles).toHaveLength(16 + 4 + 5)
  const getMaxBlue = (tile) => tile.reduce((max, value, offset) => (offset % 3 === 2 ? Math.max(max, value) : max), 0)
  // Texels outside the images have the gray value 128.
  expect(Math.max(...tiles.map(getMaxBlue))).toBeLessThan(150)
  await runCli(["inspect", built.outputDirectory])
})

test("baked levels are within their declared errors", async () => {
  const { input, outputDirectory } = await buildIslands({}, ["--max-tris", "32", "--group", "6"])
  const stdout = await runCli(["inspect", outputDirectory, "--measure", input, "--json"])
  expect(JSON.parse(stdout).measurement.honest).toBe(true)
})

test("the files do not depend on --threads or --memory, and nothing remains in --temp", async () => {
  const { input, outputDirectory } = await buildIslands({ side: 2048, format: "jpeg" }, ["--threads", "4"])
  const tempDirectory = createTempDirectory()
  await buildManifest(
    input,
    `${outputDirectory}-2`,
    ["--threads", "1", "--memory", "330M", "--temp", tempDirectory],
    FIXED_RSS_ENV,
  )
  expect([readdirSync(`${outputDirectory}-2`), readdirSync(tempDirectory)]).toEqual([readdirSync(outputDirectory), []])
})

test.each([
  ["is small", { side: 512 }],
  ["repeats", { repeats: 3 }],
])("a map that %s is stored as a plain image", async (_, options) => {
  const { tiles, images, materials } = await buildIslands(options)
  expect([tiles, images.length, materials.length, materials[0].map.image]).toEqual([undefined, 1, 1, 0])
})

test.each(["--keep-uvs", "--permissive"])("%s streams the map and bakes nothing", async (flag) => {
  const { materials } = await buildIslands({}, [flag])
  expect(materials.map(({ streamedMap }) => streamedMap.size)).toEqual([[1024, 1024]])
})

test("a JPEG of an odd size keeps its texels at the finest level, under an OBJ's flipped UVs", async () => {
  const directory = createTempDirectory()
  const [width, height] = [1500, 900]
  const texels = Buffer.alloc(3 * width * height).map(
    (_, offset) => 128 + 90 * Math.sin((offset % 4507) / 11 + offset / 40_000),
  )
  const raw = { width, height, channels: 3 }
  const jpeg = await sharp(texels, { raw }).jpeg({ quality: 70 }).toBuffer()
  writeFileSync(join(directory, "a.jpg"), jpeg)
  writeFileSync(join(directory, "a.mtl"), "newmtl a\nmap_Kd a.jpg\n")
  // The mesh uses the top half of the image.
  const corners = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 .5\nvt 1 .5\nvt 1 1\nvt 0 1\n"
  writeFileSync(join(directory, "a.obj"), `mtllib a.mtl\n${corners}usemtl a\nf 1/1 2/2 3/3 4/4\n`)
  const built = await buildManifest(join(directory, "a.obj"), join(directory, "built"))
  const finest = (await readTiles(built)).slice(-32)
  expect(finest.map((tile) => (tile ? 1 : 0)).join("")).toBe(`${"11111100".repeat(2)}${"0".repeat(16)}`)
  const source = await sharp(jpeg).extract({ left: 256, top: 0, width: 257, height: 257 }).raw().toBuffer()
  const squaredErrorSum = source.reduce((sum, value, offset) => sum + (value - finest[1][offset]) ** 2, 0)
  expect(Math.sqrt(squaredErrorSum / source.length)).toBeLessThan(3)
})

/** Writes a square that shows all of `image`, and returns the paths of the input and the output. */
function writeSquare(image, name) {
  const directory = createTempDirectory()
  writeFileSync(join(directory, name), image)
  writeFileSync(join(directory, "a.mtl"), `newmtl a\nmap_Kd ${name}\n`)
  const corners = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
  writeFileSync(join(directory, "a.obj"), `mtllib a.mtl\n${corners}usemtl a\nf 1/1 2/2 3/3 4/4\n`)
  return [join(directory, "a.obj"), join(directory, "built")]
}

/** Returns a gray image that gets lighter to the right and downward. */
function createGradient(width, height) {
  const texels = Buffer.alloc(3 * width * height).map(
    (_, offset) => ((offset / 3) % width) / 10 + offset / 3 / width / 10,
  )
  return sharp(texels, { raw: { width, height, channels: 3 } })
}

test.each([
  ["a TIFF", "a.tif", (image) => image.tiff({ compression: "lzw" })],
  [
    "a progressive JPEG with an orientation",
    "a.jpg",
    (image) => image.withMetadata({ orientation: 6 }).jpeg({ progressive: true }),
  ],
  ["a 16-bit gray PNG", "a.png", (image) => image.toColourspace("grey16").png()],
  ["a WebP with alpha", "a.webp", (image) => image.ensureAlpha(0.5).webp({ effort: 0, quality: 95 })],
])("%s streams with its rows in stored order, up to its last texel", async (_, name, encodeImage) => {
  const built = await buildManifest(...writeSquare(await encodeImage(createGradient(1101, 1003)).toBuffer(), name))
  const finest = (await readTiles(built)).slice(-32)
  for (const [x, y] of [
    [3, 5],
    [700, 100],
    [100, 900],
    [1100, 1002],
  ]) {
    const texel = finest[8 * (y >> 8) + (x >> 8)][3 * (257 * (y & 255) + (x & 255))]
    expect(Math.abs(texel - (x + y) / 10)).toBeLessThan(4)
  }
})

test.each([
  [1025, 1025],
  [1101, 1003],
  [4100, 257],
])("the mean of a map of %i by %i does not overweight its last row and column", async (width, height) => {
  const inner = sharp({ create: { width: width - 1, height: height - 1, channels: 3, background: "#282828" } })
  const png = await inner.extend({ right: 1, bottom: 1, background: "#606060" }).png().toBuffer()
  const { materials } = await buildManifest(...writeSquare(png, "a.png"))
  for (const value of materials[0].streamedMap.mean) expect(Math.abs(value - 40)).toBeLessThan(2)
})

test("a map that turns out to be corrupt during decoding is reported, and leaves no files", async () => {
  const jpeg = await createGradient(1101, 1003).jpeg().toBuffer()
  const [input, outputDirectory] = writeSquare(jpeg.subarray(0, jpeg.length >> 1), "a.jpg")
  const { status, stderr } = await tryCli(["build", input, outputDirectory, "--quiet"])
  expect([status, existsSync(outputDirectory)]).toEqual([1, false])
  expect(stderr).toContain('the texture "a.jpg": the image is corrupt')
})

test("inspect reports a corrupt tile file or an invalid file name, and repack keeps the tiles", async () => {
  const { outputDirectory, tiles, report, input, ...manifest } = await buildIslands()
  const repacked = `${outputDirectory}-repacked`
  await runCli(["repack", outputDirectory, repacked, "--position-bits", "12"])
  await runCli(["inspect", repacked])
  expect((await tryCli(["repack", outputDirectory, `${outputDirectory}-4`, "--format", "4"])).stderr).toContain(
    "has baked levels",
  )
  writeFileSync(join(repacked, tiles.files[0]), "x")
  expect((await tryCli(["inspect", repacked])).stderr).toContain("is corrupt")
  writeFileSync(
    join(outputDirectory, "manifest.json"),
    JSON.stringify({ ...manifest, tiles: { ...tiles, index: "../a.glb" } }),
  )
  expect((await tryCli(["inspect", outputDirectory])).stderr).toContain('invalid manifest field "tiles.index"')
})
