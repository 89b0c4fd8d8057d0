import { expect, test } from "vitest"
import { validateLegacyManifest } from "../../js/format/legacy-manifest.ts"
import { parseManifest } from "../../js/format/manifest.ts"
import { validateTiles } from "../../js/format/tile-layout.ts"

const FILE = "theia-0123456789abcdef.bin"
const IMAGE = { files: [FILE], size: [4, 4], mean: [0, 0, 0, 255] }
const MANIFEST = {
  format: 5,
  head: FILE,
  triangles: 1,
  bytes: 100,
  origin: [0, 0, 0],
  bounds: { min: [0, 0, 0], max: [1, 1, 1] },
  images: [IMAGE],
  materials: [{ map: { image: 0 } }],
}

const ROOT = { id: 0, level: 0, offset: 0, length: 100 }
const LEGACY_MANIFEST = {
  format: 2,
  floatsPerVertex: 8,
  recordWords: 32,
  clusterCount: 2,
  pageCount: 2,
  levels: [{ file: "level-0.bin", byteLength: 100 }],
  roots: [ROOT],
  maxPageClusters: 1,
  bounds: [0, 0, 0, 1],
  triangles: 1,
}

const TILES = { size: [512, 512], index: FILE, files: [FILE] }
const STREAMED_MAP = { at: [256, 0], size: [256, 256], mean: [0, 0, 0] }

test("valid manifests are accepted", () => {
  expect(parseManifest(JSON.stringify(MANIFEST), "m.json")).toEqual(MANIFEST)
  expect(validateLegacyManifest(LEGACY_MANIFEST, "m.json")).toEqual(LEGACY_MANIFEST)
  expect(() => validateTiles({ tiles: TILES, materials: [{ streamedMap: STREAMED_MAP }] }, "m.json")).not.toThrow()
})

test.each([
  [{ head: "../a.bin" }, '"head": expected a file name of the form "theia-HASH.bin", got "../a.bin"'],
  [{ triangles: undefined }, '"triangles": expected an integer below 2^53, got no value'],
  [{ origin: [0, 0] }, '"origin": expected an array of 3 items, each a finite number, got [0,0]'],
  [{ roots: [null] }, '"roots[0]": expected an object, got null'],
  [{ images: [IMAGE, { ...IMAGE, files: [] }] }, '"images[1].files": expected an array of 1 to 64 items, got []'],
  [
    { materials: [{ map: { image: 1 } }] },
    '"materials[0].map.image": expected an index below the image count of 1, got 1',
  ],
  [{ materials: [{ opacity: "1" }] }, '"materials[0].opacity": expected a finite number, got "1"'],
])("parseManifest names the field, the expected and the actual value (%#)", (fields, expectedText) => {
  const text = JSON.stringify({ ...MANIFEST, ...fields })
  expect(() => parseManifest(text, "m.json")).toThrow(`m.json: invalid manifest field ${expectedText}. Run`)
})

test.each([
  ["long", `"${"x".repeat(10_000)}"`],
  ["deeply nested", "[".repeat(100_000) + "]".repeat(100_000)],
])("a %s value gives a short message", (_, value) => {
  expect(() => parseManifest(`{ "format": 5, "head": ${value} }`, "m.json")).toThrow(/^m\.json: invalid .{1,250}$/)
})

test.each([
  [{ format: 3, vertexBytes: 20 }, '"quantisation": expected an object, got no value'],
  [{ levels: [{ file: "a/b.bin", byteLength: 1 }] }, '"levels[0].file": expected a file name'],
  [{ roots: [{ ...ROOT, offset: 1 }] }, '"roots[0].length": expected an integer from 0 to 99, got 100'],
  [{ roots: [ROOT, ROOT] }, '"roots[1].id": expected an id that no other root has, got 0'],
  [{ bounds: [0, 0, 0, 0] }, '"bounds[3]": expected a number between 1e-20 and 1e+28, got 0'],
])("validateLegacyManifest names the field, the expected and the actual value (%#)", (fields, expectedText) => {
  expect(() => validateLegacyManifest({ ...LEGACY_MANIFEST, ...fields }, "m.json")).toThrow(expectedText)
})

test.each([
  [undefined, '"tiles": expected an object, because material 0 has a streamed map, got no value'],
  [{ ...TILES, size: [300, 512] }, '"materials[0].streamedMap.at[0]": expected an integer from 0 to 44, got 256'],
  [{ ...TILES, files: ["a.bin"] }, '"tiles.files[0]": expected a file name'],
])("validateTiles names the field, the expected and the actual value (%#)", (tiles, expectedText) => {
  expect(() => validateTiles({ tiles, materials: [{ streamedMap: STREAMED_MAP }] }, "m.json")).toThrow(expectedText)
})
