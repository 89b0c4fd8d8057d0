// Whatever a command commits, the loader accepts.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { BUILD_OUTPUT, commitBuild } from "../../cli/support/build-output.ts"
import { OutputDirectory } from "../../cli/support/output-directory.ts"
import { checkMaterialLimits } from "../../cli/textures/material-limits.ts"
import { MAX_FILE_BYTES, MAX_FILES_PER_IMAGE, MAX_IMAGE_COUNT } from "../../js/format/limits.ts"
import { tryCli } from "./support/cli.js"
import { createTempDirectory, hashDirectory } from "./support/files.js"
import { createPng, encodeObj, writeFiles } from "./support/referencing-models.js"

const FILE_NAME = "theia-0123456789abcdef.bin"

function createImageRecord({ size = 2, fileCount = 1 } = {}) {
  return { files: Array(fileCount).fill(FILE_NAME), size: [size, size], mean: [0, 0, 0, 255] }
}

describe("checkMaterialLimits", () => {
  /** Each material has its own color map and its own roughness map. */
  function createMaterialSet(materialCount, size) {
    return {
      materials: Array.from({ length: materialCount }, (_, i) => ({
        map: { image: 2 * i },
        roughnessMap: { image: 2 * i + 1 },
      })),
      images: Array.from({ length: 2 * materialCount }, () => createImageRecord({ size })),
    }
  }

  test("the image count may equal the limit, but not exceed it", () => {
    expect(() => checkMaterialLimits(createMaterialSet(MAX_IMAGE_COUNT / 2, 2))).not.toThrow()
    expect(() => checkMaterialLimits(createMaterialSet(MAX_IMAGE_COUNT / 2 + 1, 2))).toThrow(/4,098 images.*4,096/)
  })

  test("color maps count only if they are not streamed", () => {
    const materialSet = createMaterialSet(MAX_IMAGE_COUNT, 64)
    expect(() => checkMaterialLimits(materialSet)).not.toThrow()
    expect(() => checkMaterialLimits(materialSet, new Set())).toThrow("8,192 images")
  })

  test("an image with too many files is rejected with its material's name", () => {
    const materials = [{ name: "rock", normalMap: { image: 0 } }]
    const checkFileCount = (fileCount) => checkMaterialLimits({ materials, images: [createImageRecord({ fileCount })] })
    expect(() => checkFileCount(MAX_FILES_PER_IMAGE)).not.toThrow()
    expect(() => checkFileCount(MAX_FILES_PER_IMAGE + 1)).toThrow(/normalMap of the material "rock".*268,435,456 bytes/)
  })
})

test("materials that overflow the manifest are rejected before any image is decoded", async () => {
  const name = "n".repeat(MAX_FILE_BYTES)
  const directory = writeFiles({
    "m.obj": encodeObj("m.mtl", [name]),
    "m.mtl": `newmtl ${name}\nmap_Pr truncated.png\n`,
    "truncated.png": (await createPng("#f00", 64)).subarray(0, -20),
  })
  const { status, stderr } = await tryCli(["build", join(directory, "m.obj"), join(directory, "out")])
  expect({ status, stderr }).toEqual({
    status: 1,
    stderr: expect.stringContaining("limit for a manifest is 4,194,304"),
  })
})

describe("commitBuild keeps the previous build if the loader would reject the manifest", () => {
  const point = [0, 0, 0]
  const manifest = {
    format: 5,
    head: FILE_NAME,
    triangles: 1,
    bytes: 1,
    origin: point,
    bounds: { min: point, max: point },
  }

  test.each([
    ['"images"', { images: Array(MAX_IMAGE_COUNT + 1).fill(createImageRecord()) }],
    ['"materials[0].color"', { materials: [{ color: [Number.POSITIVE_INFINITY, 0, 0] }] }],
    ['"tiles.size"', { tiles: { size: [0, 0], index: FILE_NAME, files: [] } }],
    ["4,194,304", { materials: [{ name: "ü".repeat(MAX_FILE_BYTES / 2) }] }],
    ['"floatsPerVertex"', { format: 4, levels: [] }],
  ])("%s", (expectedMessage, fields) => {
    const directory = createTempDirectory()
    function commitManifest(stagedManifest) {
      using output = new OutputDirectory(directory, BUILD_OUTPUT, { force: true })
      writeFileSync(join(output.stagingPath, FILE_NAME), JSON.stringify(stagedManifest))
      commitBuild(output, stagedManifest)
    }
    commitManifest(manifest)
    const expectedHashes = hashDirectory(directory)
    expect(() => commitManifest({ ...manifest, ...fields })).toThrow(expectedMessage)
    expect(hashDirectory(directory)).toEqual(expectedHashes)
  })
})
