// What `theia normalise` takes from a model, against the Blender on the PATH.
import { execFileSync } from "node:child_process"
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { NodeIO } from "@gltf-transform/core"
import { ALL_EXTENSIONS } from "@gltf-transform/extensions"
import { describe, expect, test } from "vitest"
import { findProgram } from "../../scripts/lib/shell.ts"
import { expectCliFailure, runCli } from "./support/cli.js"
import { createTempDirectory } from "./support/files.js"
import { createTetrahedron, writeInput, writeTetrahedron } from "./support/glb.js"
import { addMetadata, createGradient, decodeTexels, PRIVATE_TEXT, writeTexturedQuad } from "./support/images.js"
import { closeToPoint } from "./support/matchers.js"

const blender = findProgram("blender")
const IMAGE = await addMetadata(createGradient()).jpeg().toBuffer()

const io = new NodeIO().registerExtensions(ALL_EXTENSIONS)

const createOutputPath = () => join(createTempDirectory(), "out.glb")

async function runNormalise(input, ...flags) {
  const output = createOutputPath()
  await runCli(["normalise", input, output, ...flags])
  return (await io.read(output)).getRoot()
}

/** Runs `script` in an empty Blender, in which `path` is `outputPath`. */
function runBlender(script, outputPath) {
  const prelude = "import bpy, sys\npath = sys.argv[-1]\nbpy.ops.wm.read_factory_settings(use_empty=True)\n"
  const flags = ["--background", "--factory-startup", "--python-exit-code", "1", "--python-expr", prelude + script]
  execFileSync(blender, [...flags, "--", outputPath], { stdio: "pipe" })
}

/** Returns the distinct vertex positions in the world, sorted. */
function listPositions(root) {
  const positions = root.listNodes().flatMap((node) => {
    const attribute = node.getMesh().listPrimitives()[0].getAttribute("POSITION")
    return Array.from({ length: attribute.getCount() }, (_, index) =>
      attribute.getElement(index, []).map((value, axis) => value + node.getTranslation()[axis]),
    )
  })
  return [...new Map(positions.map((position) => [position.join(), position])).values()].sort((a, b) => a[0] - b[0])
}

test("an existing output is kept without --force", async () => {
  const output = createOutputPath()
  writeFileSync(output, "another model")
  await expectCliFailure(["normalise", writeTetrahedron().input, output], "--force")
  expect(readFileSync(output, "utf8")).toBe("another model")
})

describe.skipIf(!blender)("with Blender", () => {
  test("--force replaces the output, whose images have no metadata", async () => {
    const output = createOutputPath()
    writeFileSync(output, "another model")
    await runCli(["normalise", writeTexturedQuad(IMAGE, "map_Kd texture.jpg", "texture.jpg").input, output, "--force"])
    expect(readFileSync(output).includes(PRIVATE_TEXT)).toBe(false)
    const root = (await io.read(output)).getRoot()
    expect(await decodeTexels(root.listTextures()[0].getImage())).toEqual(await decodeTexels(IMAGE))
    expect(root.listMeshes()[0].listPrimitives()[0].listSemantics()).toContain("TEXCOORD_0")
  })

  test("a missing texture is named, unless --no-textures is given", async () => {
    const { input } = writeTexturedQuad(IMAGE, "map_Kd maps/missing.jpg")
    await expectCliFailure(["normalise", input, createOutputPath()], 'missing.jpg"')
    expect((await runNormalise(input, "--no-textures")).listTextures()).toEqual([])
  })

  test("a texture outside the model's tree requires --allow-path", async () => {
    const otherDirectory = createTempDirectory()
    writeFileSync(join(otherDirectory, "other.jpg"), IMAGE)
    const { input } = writeTexturedQuad(IMAGE, `map_Kd ${join(otherDirectory, "other.jpg")}`)
    await expectCliFailure(["normalise", input, createOutputPath()], "--allow-path")
    expect((await runNormalise(input, "--allow-path", otherDirectory)).listTextures()).toHaveLength(1)
  })

  test("a material library outside the model's tree requires --allow-path", async () => {
    const { directory, input } = writeTexturedQuad(IMAGE, "map_Kd texture.jpg", "texture.jpg")
    const nestedInput = join(directory, "nested", "a.obj")
    mkdirSync(join(directory, "nested"))
    writeFileSync(nestedInput, readFileSync(input, "utf8").replace("mtllib ", "mtllib ..\\"))
    await expectCliFailure(["normalise", nestedInput, createOutputPath()], "--allow-path")
    expect((await runNormalise(nestedInput, "--allow-path", directory)).listTextures()).toHaveLength(1)
  })

  test("a glTF buffer outside the model's tree requires --allow-path", async () => {
    const { json, binaryParts } = createTetrahedron()
    const buffer = writeInput(Buffer.concat(binaryParts), "a.bin")
    json.buffers[0].uri = encodeURI(buffer.input)
    const { input } = writeInput(JSON.stringify(json), "a.gltf")
    await expectCliFailure(["normalise", input, createOutputPath()], "--allow-path")
    expect(listPositions(await runNormalise(input, "--allow-path", buffer.directory))).toHaveLength(4)
  })

  test("a linked library outside the model's tree requires --allow-path, or a copy in the tree", async () => {
    const [directory, libraryDirectory] = [createTempDirectory(), createTempDirectory()]
    const [input, library] = [join(directory, "a.blend"), join(libraryDirectory, "parts.blend")]
    const script = `
bpy.ops.mesh.primitive_cube_add()
bpy.ops.wm.save_mainfile(filepath=${JSON.stringify(library)})
bpy.ops.wm.read_factory_settings(use_empty=True)
with bpy.data.libraries.load(${JSON.stringify(library)}, link=True) as (source, target): target.objects = ["Cube"]
bpy.context.scene.collection.objects.link(target.objects[0])
bpy.ops.wm.save_mainfile(filepath=path)`
    runBlender(script, input)
    await expectCliFailure(["normalise", input, createOutputPath()], "--allow-path")
    renameSync(library, join(directory, "parts.blend"))
    expect(listPositions(await runNormalise(input))).toHaveLength(8)
  })

  test("only rendered objects are exported, with their materials and their modifiers' render settings", async () => {
    const input = join(createTempDirectory(), "a.blend")
    const script = `
def add_cube(name, collection=bpy.context.scene.collection):
    bpy.ops.mesh.primitive_cube_add()
    cube = bpy.context.object
    cube.name = name
    cube.users_collection[0].objects.unlink(cube)
    collection.objects.link(cube)
    return cube
def add_collection(name):
    collection = bpy.data.collections.new(name)
    bpy.context.scene.collection.children.link(collection)
    add_cube(name, collection)
    return bpy.context.view_layer.layer_collection.children[name]
modifier = add_cube("subdivided").modifiers.new("", "SUBSURF")
modifier.levels, modifier.render_levels = 0, 2
cube = add_cube("render only")
cube.hide_viewport = True
cube.data.materials.append(None)
cube.material_slots[0].link = "OBJECT"
cube.material_slots[0].material = bpy.data.materials.new("linked to the object")
add_cube("viewport only").hide_render = True
add_cube("shadow only").visible_camera = False
add_collection("excluded").exclude = True
add_collection("holdout").holdout = True
add_collection("disabled").collection.hide_render = True
add_cube("other scene", bpy.data.scenes.new("other").collection)
instancer = bpy.data.objects.new("instancer", None)
instancer.instance_type, instancer.instance_collection = "COLLECTION", bpy.data.collections.new("asset")
add_cube("instance", instancer.instance_collection)
bpy.context.scene.collection.objects.link(instancer)
bpy.context.scene.view_layers.new("second").layer_collection.children["excluded"].exclude = True
bpy.context.scene.view_layers["second"].layer_collection.children["holdout"].exclude = True
bpy.ops.wm.save_mainfile(filepath=path)`
    runBlender(script, input)
    const root = await runNormalise(input)
    expect(root.listMaterials().map((material) => material.getName())).toEqual(["linked to the object"])
    const triangleCounts = root
      .listNodes()
      .map((node) => [node.getName(), node.getMesh().listPrimitives()[0].getIndices().getCount() / 3])
    expect(triangleCounts.sort()).toEqual([
      ["instance", 12],
      ["render only", 12],
      ["subdivided", 192],
    ])
  })

  test("only the visible nodes of a glTF's default scene are exported", async () => {
    const { input } = writeTetrahedron(({ json }) => {
      json.extensionsUsed = json.extensionsRequired = ["KHR_node_visibility"]
      const hiddenParent = { children: [2], extensions: { KHR_node_visibility: { visible: false } } }
      json.nodes = [{ name: "visible", mesh: 0 }, hiddenParent, { mesh: 0 }, { mesh: 0 }, { mesh: 0 }]
      json.scenes = [{ nodes: [3] }, { nodes: [0, 1] }]
      json.scene = 1
    })
    expect((await runNormalise(input)).listNodes().map((node) => node.getName())).toEqual(["visible"])
  })

  test("vertex colors are kept", async () => {
    const { input } = writeTetrahedron(({ primitive, addAccessor }) => {
      primitive.attributes.COLOR_0 = addAccessor(new Float32Array(12).fill(1).fill(0, 1, 3), "VEC3")
    })
    const colors = (await runNormalise(input)).listMeshes()[0].listPrimitives()[0].getAttribute("COLOR_0")
    expect(colors.getMinNormalized([]).slice(0, 3)).toEqual([1, 0, 0])
  })

  describe("survey coordinates", () => {
    const POINTS = [
      [612345.01, 4321098.02, 250.03],
      [612345.06, 4321098.03, 250.04],
      [612345.08, 4321098.09, 250.01],
    ]
    const Z_UP_POINTS = POINTS.map(([x, y, z]) => [x, z, -y])
    const formatPoints = (prefix) => POINTS.map((point) => `${prefix}${point.join(" ")}\n`).join("")
    const formatPlyHeader = (encoding) =>
      `ply\nformat ${encoding} 1.0\nelement vertex 3\n${[..."xyz"].map((axis) => `property double ${axis}\n`).join("")}` +
      "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    const binaryPly = Buffer.concat([
      Buffer.from(formatPlyHeader("binary_little_endian")),
      Buffer.from(Float64Array.from(POINTS.flat()).buffer),
      Buffer.of(3),
      Buffer.from(Int32Array.of(0, 1, 2).buffer),
    ])
    const facet = `facet normal 0 0 1\nouter loop\n${formatPoints("vertex ")}endloop\nendfacet\n`

    test.each([
      ["a.obj", `${formatPoints("v ")}f 1 2 3\n`, POINTS],
      ["text.ply", `${formatPlyHeader("ascii")}${formatPoints("")}3 0 1 2\n`, Z_UP_POINTS],
      ["binary.ply", binaryPly, Z_UP_POINTS],
      ["a.stl", `solid a\n${facet}endsolid a\n`, Z_UP_POINTS],
    ])("in %s are kept", async (fileName, content, expectedPoints) => {
      const root = await runNormalise(writeInput(content, fileName).input, "--origin", "keep")
      expect(listPositions(root)).toEqual(expectedPoints.map((point) => closeToPoint(point)))
    })

    test("in the translations of nested glTF nodes are kept", async () => {
      const { input } = writeTetrahedron(({ json }) => {
        const zUpRoot = { rotation: [-Math.SQRT1_2, 0, 0, Math.SQRT1_2], children: [1, 2, 3] }
        json.nodes = [zUpRoot, ...POINTS.map((translation) => ({ mesh: 0, translation }))]
      })
      const positions = listPositions(await runNormalise(input, "--origin", "keep"))
      expect(positions).toEqual(expect.arrayContaining(Z_UP_POINTS.map((point) => closeToPoint(point))))
    })

    test("in an FBX file are rejected", async () => {
      const input = join(createTempDirectory(), "a.fbx")
      runBlender(
        "bpy.ops.mesh.primitive_cube_add(location=(0, 4e6, 0))\nbpy.ops.export_scene.fbx(filepath=path)",
        input,
      )
      await expectCliFailure(["normalise", input, createOutputPath()], "rounds its coordinates to 0.25 units")
    })
  })
})
