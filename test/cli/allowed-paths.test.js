// A model may refer only to files in its own directory tree, or in one that --allow-path names.
import { existsSync, realpathSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { checkPathAllowed } from "../../cli/input/allowed-paths.ts"
import { toByteString, toText } from "../../cli/input/byte-string.ts"
import { FileFinder } from "../../cli/input/file-finder.ts"
import { buildWithReport, expectCliFailure, runCli, tryCli } from "./support/cli.js"
import { readManifestJson } from "./support/files.js"
import {
  createPng,
  encodeGltf,
  encodeObj,
  encodePly,
  TRIANGLE_BUFFER,
  writeFiles,
} from "./support/referencing-models.js"

const RED_PNG = await createPng("#f00")
const BLUE_PNG = await createPng("#00f")
const PRIVATE_FILES = { "private/a.png": RED_PNG, "private/a.bin": TRIANGLE_BUFFER, "private/a.mtl": "newmtl a\n" }

function formatFlag(directory) {
  return `--allow-path ${JSON.stringify(realpathSync(directory))}`
}

describe("FileFinder", () => {
  /** The input is model/m.obj. `findFile` returns paths that are relative to `root`. */
  function createFinder(names, allowedNames = []) {
    const root = realpathSync(writeFiles(Object.fromEntries(["model/m.obj", ...names].map((name) => [name, "x"]))))
    const allowedDirectories = allowedNames.map((name) => join(root, name))
    const finder = new FileFinder(join(root, "model/m.obj"), { allowedDirectories })
    const printError = vi.spyOn(console, "error").mockImplementation(() => {})
    onTestFinished(() => printError.mockRestore())
    function findFile(template, referrerName = "model/m.obj") {
      const reference = template.replace("ROOT", root).replace("URL", pathToFileURL(root).pathname)
      const path = finder.find([toByteString(reference)], toByteString(join(root, referrerName)))
      return path && realpathSync.native(toText(path)).slice(root.length + 1)
    }
    return { root, findFile, printError }
  }

  const EXTERNAL_REFERENCES = [
    "../private/a.png",
    "..\\PRIVATE\\A.PNG",
    '"./maps/../../private/a.png"',
    "ROOT/private/a.png",
    "file://URL/private/a.png",
    "file://localhostURL/private/%61.png",
  ]

  test.each(EXTERNAL_REFERENCES)("%s is rejected, with the flag that permits it", (reference) => {
    const { root, findFile } = createFinder(["private/a.png", "model/maps/b.png"])
    expect(() => findFile(reference)).toThrow(formatFlag(join(root, "private")))
  })

  test.each(EXTERNAL_REFERENCES)("%s is replaced by a file in the tree, which is printed once", (reference) => {
    const { root, findFile, printError } = createFinder(["private/a.png", "model/maps/b.png", "model/a.png"])
    expect([findFile(reference), findFile(reference)]).toEqual(["model/a.png", "model/a.png"])
    expect(printError).toHaveBeenCalledExactlyOnceWith(expect.stringContaining(formatFlag(join(root, "private"))))
  })

  test.each(EXTERNAL_REFERENCES)("%s is read as written when it is allowed", (reference) => {
    const { findFile, printError } = createFinder(["private/a.png", "model/maps/b.png", "model/a.png"], ["private"])
    expect(findFile(reference)).toBe("private/a.png")
    expect(printError).not.toHaveBeenCalled()
  })

  test.each([
    "C:\\scan\\maps\\a.png",
    "file:///C:/scan/maps/a.png",
    "\\\\server\\maps\\a.png",
    "../../gone/maps/a.png",
  ])("the missing path %s resolves to its longest suffix in the tree", (reference) => {
    const { findFile, printError } = createFinder(["model/maps/a.png", "model/a.png"])
    expect(findFile(reference)).toBe("model/maps/a.png")
    expect(printError).toHaveBeenCalledExactlyOnceWith(expect.stringMatching(/^Substituted ".*maps\/a.png" for "/))
  })

  test.each([
    ["ROOT/model/maps/a.png", "model/m.obj"],
    ["../model/maps/a.png", "model/m.obj"],
    ["../maps/a.png", "model/materials/m.mtl"],
  ])("%s in %s is inside the tree", (reference, referrerName) => {
    const { findFile, printError } = createFinder(["model/maps/a.png", "model/materials/m.mtl"])
    expect(findFile(reference, referrerName)).toBe("model/maps/a.png")
    expect(printError).not.toHaveBeenCalled()
  })

  test.each([
    ["tile7/a.png", "model/m.obj"],
    ["../tile7/a.png", "model/tile6/m.mtl"],
    ["tile7/a.png", "library/m.mtl"],
  ])("the relative path %s in %s is not shortened", (reference, referrerName) => {
    const { findFile } = createFinder(["model/a.png", "model/tile6/a.png", "library/a.png"], ["library"])
    expect(findFile(reference, referrerName)).toBeUndefined()
  })

  test("a directory whose name starts with that of the input's directory is outside the tree", () => {
    const { findFile } = createFinder(["model2/a.png", "model/..b.png"])
    expect(() => findFile("../model2/a.png")).toThrow("--allow-path")
    expect(findFile("..b.png")).toBe("model/..b.png")
  })

  test("symbolic links are resolved", () => {
    const { root, findFile } = createFinder(["private/a.png", "private/sub/b.png", "model/a.png", "model/b.png"])
    symlinkSync("../private/a.png", join(root, "model/file.png"))
    symlinkSync("../private/sub", join(root, "model/maps"))
    symlinkSync("a.png", join(root, "model/internal.png"))
    symlinkSync("model", join(root, "alias"))
    for (const reference of ["file.png", "maps/b.png", "maps/../a.png", "C:\\scan\\file.png"])
      expect(() => findFile(reference), reference).toThrow("--allow-path")
    expect(findFile("internal.png")).toBe("model/a.png")
    checkPathAllowed(join(root, "model/a.png"), join(root, "alias/m.obj"))
    expect(() => checkPathAllowed(join(root, "model/file.png"), join(root, "alias/m.obj"))).toThrow("--allow-path")
  })
})

test.each([
  ["a glTF buffer", { "model/m.gltf": encodeGltf({ bufferUri: "%2e%2e%2fprivate/a.bin" }) }],
  ["a glTF image", { "model/m.gltf": encodeGltf({ imageUri: "../private/a.png" }) }],
  ["a material library", { "model/m.obj": encodeObj("../private/a.mtl") }],
  ["an MTL map", { "model/m.obj": encodeObj("m.mtl"), "model/m.mtl": "newmtl a\nmap_Pr ../private/a.png\n" }],
  ["a PLY texture", { "model/m.ply": encodePly("../private/a.png") }],
])("%s outside the tree stops the build, unless --allow-path permits it", async (_, files) => {
  const root = writeFiles({ ...PRIVATE_FILES, ...files })
  const args = ["build", join(root, Object.keys(files)[0]), join(root, "out")]
  await expectCliFailure(args, formatFlag(join(root, "private")))
  expect(existsSync(join(root, "out"))).toBe(false)
  await runCli([...args, "--allow-path", join(root, "private"), "--allow-path", join(root, "model")])
})

test("lod, preview and inspect --measure apply the same restriction", async () => {
  const root = writeFiles({ ...PRIVATE_FILES, "model/m.gltf": encodeGltf({ bufferUri: "../private/a.bin" }) })
  const input = join(root, "model/m.gltf")
  for (const args of [
    ["lod", input, join(root, "lod")],
    ["preview", input, "--export", join(root, "site")],
    ["inspect", join(root, "site/model"), "--measure", input],
  ]) {
    await expectCliFailure(args, formatFlag(join(root, "private")))
    await runCli([...args, "--allow-path", join(root, "private")])
  }
})

test("one input's directory is not allowed for another input", async () => {
  const root = writeFiles({ "a/m.ply": encodePly("a.png"), "a/a.png": RED_PNG, "b/m.ply": encodePly("../a/a.png") })
  const inputs = ["a/m.ply", "b/m.ply"].map((name) => join(root, name))
  await expectCliFailure(["build", ...inputs, join(root, "out")], formatFlag(join(root, "a")))
})

test("substitutions are printed with --quiet, and the build has the file from the tree", async () => {
  const root = writeFiles({
    ...PRIVATE_FILES,
    "model/m.obj": encodeObj("old name.mtl"),
    "model/m.mtl": "newmtl a\nmap_Kd ../private/a.png\n",
    "model/a.png": BLUE_PNG,
  })
  const { stderr } = await tryCli(["build", join(root, "model/m.obj"), join(root, "out"), "--quiet"])
  expect(stderr.trim().split("\n")).toEqual([
    expect.stringContaining(`Substituted "${root}/model/m.mtl" for "old name.mtl"`),
    expect.stringContaining(`Substituted "${root}/model/a.png" for "../private/a.png"`),
  ])
  expect(readManifestJson(join(root, "out")).images).toMatchObject([{ mean: [0, 0, 255, 255] }])
})

test("a missing material library in a subdirectory is not replaced by the one with the OBJ file's name", async () => {
  const root = writeFiles({ "m.obj": encodeObj("tile7/m.mtl"), "m.mtl": "newmtl a\nKd 1 0 0\n" })
  const { leftOut } = await buildWithReport(join(root, "m.obj"), join(root, "out"))
  expect(leftOut).toEqual(['the materials in "tile7/m.mtl", which is missing'])
})
