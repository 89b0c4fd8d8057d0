// A texel keeps its color wherever its alpha is not opacity.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import sharp from "sharp"
import { expect, test } from "vitest"
import { LevelImageCache } from "../../cli/commands/lod/textures.ts"
import { writeImageFiles } from "../../cli/textures/image-files.ts"
import { runCli } from "./support/cli.js"
import { createTempDirectory, readManifestJson } from "./support/files.js"
import { decodeTexels, writeTexturedQuad } from "./support/images.js"
import { runLod } from "./support/lod.js"

const COLOR = [200, 120, 40]

function encodeTransparentPng(size) {
  const texels = Buffer.alloc(4 * size * size, Buffer.of(...COLOR, 0))
  return sharp(texels, { raw: { width: size, height: size, channels: 4 } })
    .png()
    .toBuffer()
}

const readFirstTexel = async (bytes, channelCount = 3) => [...(await decodeTexels(bytes)).subarray(0, channelCount)]

test("every level of lod keeps the colors of an opaque material's maps", async () => {
  const { input } = writeTexturedQuad(await encodeTransparentPng(64), "map_Kd texture.png\nmap_Ke texture.png")
  const { tiles } = await runLod(input, ["--keep-uvs"])
  expect(tiles[0].levels.length).toBeGreaterThan(1)
  for (const { root } of tiles[0].levels) {
    const [material] = root.listMaterials()
    expect(await readFirstTexel(material.getBaseColorTexture().getImage())).toEqual(COLOR)
    expect(await readFirstTexel(material.getEmissiveTexture().getImage())).toEqual(COLOR)
  }
})

test("a level's packed channels ignore alpha, and a transparent material keeps it", async () => {
  const directory = createTempDirectory()
  const image = { files: await writeImageFiles(directory, await encodeTransparentPng(64)), size: [64, 64] }
  const cache = new LevelImageCache(directory, [image], 1)
  expect(await readFirstTexel((await cache.getImage({ green: 0 })).bytes)).toEqual([255, COLOR[1], 255])
  expect(await readFirstTexel((await cache.getImage({ base: 0 })).bytes)).toEqual(COLOR)
  expect((await readFirstTexel((await cache.getImage({ base: 0, usesBaseAlpha: true })).bytes, 4))[3]).toBe(0)
})

test.each([
  ["an opaque", "", [...COLOR, 255]],
  ["a blended", "d 0.5", [128, 128, 128, 0]],
])("the mean color of %s material's image", async (_, statement, expectedMean) => {
  const { input, outputDirectory } = writeTexturedQuad(
    await encodeTransparentPng(64),
    `map_Kd texture.png\n${statement}`,
  )
  await runCli(["build", input, outputDirectory])
  expect(readManifestJson(outputDirectory).images[0].mean).toEqual(expectedMean)
})

test("tiles keep the color", async () => {
  const { input, outputDirectory } = writeTexturedQuad(await encodeTransparentPng(1024))
  await runCli(["build", input, outputDirectory])
  const { materials, tiles } = readManifestJson(outputDirectory)
  expect(materials[0].streamedMap.mean).toEqual(COLOR)
  const texel = await readFirstTexel(readFileSync(join(outputDirectory, tiles.files[0])))
  expect(texel).toEqual(COLOR.map((value) => expect.closeTo(value, -1)))
})
