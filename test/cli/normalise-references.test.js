// `theia normalise` resolves references as `theia build` does, against the Blender on the PATH.
import { execFileSync } from "node:child_process"
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { NodeIO } from "@gltf-transform/core"
import { describe, expect, test } from "vitest"
import { findProgram } from "../../scripts/lib/shell.ts"
import { expectCliFailure, tryCli } from "./support/cli.js"
import { createGradient, decodeTexels, writeTexturedQuad } from "./support/images.js"

const blender = findProgram("blender")
const IMAGE = await createGradient().png().toBuffer()
const TILE_IMAGE = await createGradient().negate({ alpha: false }).png().toBuffer()

/** Resolves to the command's standard error and the texels of each texture in its output. */
async function runNormalise(input) {
  const output = `${input}.glb`
  const { status, stderr } = await tryCli(["normalise", input, output])
  expect(status, stderr).toBe(0)
  const textures = (await new NodeIO().read(output)).getRoot().listTextures()
  return { stderr, texels: await Promise.all(textures.map((texture) => decodeTexels(texture.getImage()))) }
}

function writeTileImage(directory) {
  mkdirSync(join(directory, "tile7"))
  writeFileSync(join(directory, "tile7", "texture.png"), TILE_IMAGE)
}

describe.skipIf(!blender)("with Blender", () => {
  test("a relative map path is never shortened", async () => {
    const { input } = writeTexturedQuad(IMAGE, "map_Kd tile7/texture.png")
    await expectCliFailure(["normalise", input, `${input}.glb`], '"tile7/texture.png"')
  })

  test("an absolute map path resolves to its longest suffix, and the substitution is printed", async () => {
    const { directory, input } = writeTexturedQuad(IMAGE, String.raw`map_Kd -s 1 1 1 C:\scan\tile7\texture.png`)
    writeTileImage(directory)
    const { stderr, texels } = await runNormalise(input)
    expect(stderr).toMatch(/Substituted "[^"]*tile7\/texture\.png" for /)
    expect(texels).toEqual([await decodeTexels(TILE_IMAGE)])
  })

  test("the library with the model's name is not substituted for one in a subdirectory", async () => {
    const { input } = writeTexturedQuad(IMAGE)
    writeFileSync(input, readFileSync(input, "utf8").replace("mtllib ", "mtllib tile7/"))
    const { stderr, texels } = await runNormalise(input)
    expect(stderr).toContain('the materials in "tile7/model.mtl", which is missing')
    expect(texels).toEqual([])
  })

  test("a relative texture path in an FBX file is never shortened", async () => {
    const { directory, input: objPath } = writeTexturedQuad(IMAGE, "map_Kd tile7/texture.png")
    writeTileImage(directory)
    const input = join(directory, "model.fbx")
    const script = `import bpy
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.ops.wm.obj_import(filepath=${JSON.stringify(objPath)})
bpy.ops.export_scene.fbx(filepath=${JSON.stringify(input)})`
    execFileSync(blender, ["--background", "--factory-startup", "--python-exit-code", "1", "--python-expr", script])
    expect((await runNormalise(input)).texels).toEqual([await decodeTexels(TILE_IMAGE)])
    renameSync(join(directory, "tile7"), join(directory, "tile8"))
    await expectCliFailure(["normalise", input, join(directory, "out.glb")], '"tile7/texture.png"')
  })
})
