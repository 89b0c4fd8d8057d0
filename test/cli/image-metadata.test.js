// No command writes an image's metadata, and removing it changes no texel.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { crc32 } from "node:zlib"
import sharp from "sharp"
import { expect, test } from "vitest"
import { writeImageFiles } from "../../cli/textures/image-files.ts"
import { encodeBox, encodeInteger } from "../../cli/textures/metadata/boxes.ts"
import { stripMetadata } from "../../cli/textures/metadata/strip.ts"
import { runCli } from "./support/cli.js"
import { createTempDirectory, readManifestJson } from "./support/files.js"
import { addMetadata, createGradient, decodeTexels, PRIVATE_TEXT, writeTexturedQuad } from "./support/images.js"

const PRIVATE_BYTES = Buffer.from(PRIVATE_TEXT)

const ENCODERS = {
  JPEG: (image) => image.jpeg(),
  "progressive JPEG": (image) => image.jpeg({ progressive: true }),
  PNG: (image) => image.png(),
  "palette PNG": (image) => image.png({ palette: true }),
  WebP: (image) => image.webp(),
  "lossless WebP": (image) => image.webp({ lossless: true }),
  AVIF: (image) => image.avif({ effort: 0 }),
}

const insertBytes = (bytes, offset, ...parts) =>
  Buffer.concat([bytes.subarray(0, offset), ...parts, bytes.subarray(offset)])

function listFilesWithMetadata(directory) {
  const files = readdirSync(directory, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
  return files.filter(({ parentPath, name }) => readFileSync(join(parentPath, name)).includes(PRIVATE_BYTES))
}

test.each(Object.entries(ENCODERS))("%s loses its metadata, and keeps its texels and profile", async (_, encode) => {
  const source = await encode(addMetadata(createGradient()).withIccProfile("p3")).toBuffer()
  expect(source.includes(PRIVATE_BYTES)).toBe(true)
  const stripped = stripMetadata(Buffer.concat([source, PRIVATE_BYTES]))
  expect(stripped.includes(PRIVATE_BYTES)).toBe(false)
  const { exif, xmp, icc } = await sharp(stripped).metadata()
  expect({ exif, xmp, icc }).toEqual({ icc: (await sharp(source).metadata()).icc })
  expect(await decodeTexels(stripped)).toEqual(await decodeTexels(source))
  expect(stripMetadata(stripped)).toEqual(stripped)
})

test.each(Object.entries(ENCODERS))("%s without metadata keeps its bytes", async (_, encode) => {
  const source = await encode(createGradient()).toBuffer()
  expect(stripMetadata(source)).toEqual(source)
})

test("a JPEG loses its thumbnail, IPTC, comments between scans and a second image", async () => {
  const encodeSegment = (code, text) =>
    Buffer.concat([Buffer.of(0xff, code), encodeInteger(text.length + 2, 2), Buffer.from(text, "latin1")])
  const jfifHeader = "JFIF\0\x01\x01\0\0\x01\0\x01"
  const image = await createGradient().jpeg({ progressive: true }).toBuffer()
  const commented = insertBytes(image, image.lastIndexOf(Buffer.of(0xff, 0xda)), encodeSegment(0xfe, PRIVATE_TEXT))
  const segments = [encodeSegment(0xe0, `${jfifHeader}\x01\x01RGB`), encodeSegment(0xed, `Photoshop 3.0\0\xff\xd9`)]
  const source = Buffer.concat([insertBytes(commented, 2, ...segments), image])
  expect(stripMetadata(source)).toEqual(insertBytes(image, 2, encodeSegment(0xe0, `${jfifHeader}\0\0`)))
})

test.each(["tEXt", "zTXt", "iTXt", "tIME", "prVt"])("a PNG loses a %s chunk after its texels", async (type) => {
  const image = await createGradient().png().toBuffer()
  const content = Buffer.from(type + PRIVATE_TEXT)
  const chunk = [encodeInteger(PRIVATE_BYTES.length, 4), content, encodeInteger(crc32(content), 4)]
  expect(stripMetadata(insertBytes(image, image.lastIndexOf("IEND") - 4, ...chunk))).toEqual(image)
})

test("an AVIF loses unknown boxes, and keeps its rotation", async () => {
  const image = await createGradient().withMetadata({ orientation: 6 }).avif({ effort: 0 }).toBuffer()
  const stripped = stripMetadata(Buffer.concat([image, encodeBox("uuid", [PRIVATE_BYTES])]))
  expect(stripped.includes(PRIVATE_BYTES)).toBe(false)
  expect(stripped.includes("irot")).toBe(true)
  expect(await decodeTexels(stripped)).toEqual(await decodeTexels(image))
})

test.each([
  ["build", "jpeg"],
  ["build", "tiff"],
  ["lod", "jpeg"],
])("%s writes no metadata of a %s texture", async (command, format) => {
  const { input, outputDirectory } = writeTexturedQuad(await addMetadata(createGradient()).toFormat(format).toBuffer())
  await runCli([command, input, outputDirectory])
  expect(listFilesWithMetadata(outputDirectory)).toEqual([])
})

test("repack and preview --export remove the metadata that an existing build has", async () => {
  const image = await addMetadata(createGradient()).jpeg().toBuffer()
  const { input, outputDirectory } = writeTexturedQuad(image)
  await runCli(["build", input, outputDirectory])
  const manifest = readManifestJson(outputDirectory)
  rmSync(join(outputDirectory, manifest.images[0].files[0]))
  const images = [{ ...manifest.images[0], files: await writeImageFiles(outputDirectory, image) }]
  writeFileSync(join(outputDirectory, "manifest.json"), JSON.stringify({ ...manifest, images }))
  expect(listFilesWithMetadata(outputDirectory)).toHaveLength(1)

  const site = createTempDirectory()
  await runCli(["preview", outputDirectory, "--export", site])
  await runCli(["repack", outputDirectory, outputDirectory, "--force"])
  for (const directory of [join(site, "model"), outputDirectory]) {
    expect(listFilesWithMetadata(directory)).toEqual([])
    expect(readManifestJson(directory).images).toEqual(manifest.images)
    await runCli(["inspect", directory])
  }
})
