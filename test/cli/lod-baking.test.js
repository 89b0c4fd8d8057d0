// The levels for which `theia lod` bakes new UVs and a texture.
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { NodeIO } from "@gltf-transform/core"
import { ALL_EXTENSIONS } from "@gltf-transform/extensions"
import sharp from "sharp"
import { expect, test } from "vitest"
import { writeIslands } from "../../smoke/support/islands.js"
import { createTempDirectory, hashDirectory } from "./support/files.js"
import { listOpenEdges, listPrimitives, listTriangles, runLod } from "./support/lod.js"

const BAKING_FLAGS = ["--errors", "0,0.1", "--no-lock-border"]

async function writeIslandsInput(options) {
  const input = join(createTempDirectory(), "a.glb")
  await writeIslands(input, options)
  return input
}

/** Returns the color and the position at three points of each triangle: a corner, an edge and the interior. */
async function sampleTexture(primitive) {
  const texture = primitive.getMaterial().getBaseColorTexture()
  const texels = await sharp(texture.getImage()).raw().toBuffer()
  const [width, height] = texture.getSize()
  const indices = primitive.getIndices().getArray()
  const interpolate = (name, firstCorner, weights) =>
    [0, 1].map((axis) =>
      weights.reduce(
        (sum, weight, k) => sum + weight * primitive.getAttribute(name).getElement(indices[firstCorner + k], [])[axis],
        0,
      ),
    )
  const samples = []
  for (let firstCorner = 0; firstCorner < indices.length; firstCorner += 3)
    for (const weights of [
      [1, 0, 0],
      [0, 0.5, 0.5],
      [0.2, 0.3, 0.5],
    ]) {
      const [u, v] = interpolate("TEXCOORD_0", firstCorner, weights)
      const offset = 3 * (Math.floor(v * height) * width + Math.floor(u * width))
      samples.push({
        position: interpolate("POSITION", firstCorner, weights),
        color: texels.subarray(offset, offset + 3),
      })
    }
  return samples
}

test.each([1, 4])(
  "a level of shuffled UV islands in %i images is baked, with each color at its position",
  async (images) => {
    const input = await writeIslandsInput({ images })
    const [baked, unbaked] = await Promise.all([
      runLod(input, BAKING_FLAGS),
      runLod(input, [...BAKING_FLAGS, "--keep-uvs"]),
    ])
    const [source, level] = baked.tiles[0].levels
    const unbakedLevel = unbaked.tiles[0].levels[1]
    expect([source.bakedTexture, unbakedLevel.bakedTexture]).toEqual([undefined, undefined])
    expect(unbakedLevel.note).toContain("Without --keep-uvs it may be baked")
    expect(level.triangles).toBeLessThanOrEqual(unbakedLevel.triangles / 2)
    expect(listOpenEdges(listTriangles(level)).sort()).toEqual(listOpenEdges(listTriangles(unbakedLevel)).sort())
    expect(readdirSync(baked.outputDirectory)).toEqual(["a.lod0.glb", "a.lod1.glb", "tileset.json"])

    const [primitive, ...others] = listPrimitives(level)
    expect([others, level.root.listTextures().map((texture) => texture.getSize())]).toEqual([[], [level.bakedTexture]])
    expect(primitive.getMaterial().getExtension("KHR_materials_unlit")).toBeTruthy()
    for (const { position, color } of await sampleTexture(primitive)) {
      for (const axis of [0, 1]) expect(Math.abs(color[axis] - (130 + 90 * position[axis]))).toBeLessThan(12)
      expect(color[2]).toBeLessThan(100)
    }
  },
)

test("palette colors, whose UV triangles have no area, are baked at their positions", async () => {
  const input = await writeIslandsInput({})
  const io = new NodeIO().registerExtensions(ALL_EXTENSIONS)
  const document = await io.read(input)
  const uvs = document.getRoot().listMeshes()[0].listPrimitives()[0].getAttribute("TEXCOORD_0")
  uvs.setArray(uvs.getArray().map((coordinate) => (Math.floor(16 * coordinate) + 0.5) / 16))
  await io.write(input, document)
  const level = (await runLod(input, BAKING_FLAGS)).tiles[0].levels[1]
  expect(level.bakedTexture).toBeDefined()
  for (const { position, color } of await sampleTexture(listPrimitives(level)[0]))
    for (const axis of [0, 1]) expect(Math.abs(color[axis] - (130 + 90 * position[axis]))).toBeLessThan(16)
})

test("several tiles bake concurrently, with output that does not depend on --threads", async () => {
  const inputs = [await writeIslandsInput({}), await writeIslandsInput({ images: 4, format: "jpeg" })]
  const [singleThreaded, multiThreaded] = await Promise.all(
    ["1", "4"].map((threads) => runLod(inputs, [...BAKING_FLAGS, "--threads", threads])),
  )
  expect(multiThreaded.tiles.map(({ levels }) => !!levels[1].bakedTexture)).toEqual([true, true])
  expect(hashDirectory(multiThreaded.outputDirectory)).toEqual(hashDirectory(singleThreaded.outputDirectory))
})

test.each([
  ["whose map repeats", { repeats: 3 }, BAKING_FLAGS, /UVs within the image/],
  ["whose materials differ", { images: 4, twoSided: 1 }, BAKING_FLAGS, /no other differences/],
  ["at its finest level", {}, ["--errors", "0.05", "--no-lock-border"], /the source's own texels/],
])("a tile %s is not baked, and its note gives the reason", async (_, options, flags, reason) => {
  const { tiles } = await runLod(await writeIslandsInput(options), flags)
  const { bakedTexture, note } = tiles[0].levels.at(-1)
  expect([bakedTexture, note]).toEqual([undefined, expect.stringMatching(reason)])
})
