// `theia normalise`, against the Blender on the PATH.
import { execFileSync } from "node:child_process"
import { readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { getBounds, NodeIO } from "@gltf-transform/core"
import { Triangle, Vector3 } from "three"
import { describe, expect, test } from "vitest"
import { findProgram } from "../../scripts/lib/shell.ts"
import { writeSample } from "../fixtures/sample.ts"
import { buildWithReport, expectCliFailure, runCli, tryCli } from "./support/cli.js"
import { createTempDirectory } from "./support/files.js"
import { writeInput, writeTetrahedron } from "./support/glb.js"
import { closeToPoint } from "./support/matchers.js"

const blender = findProgram("blender")

/** Writes a tetrahedron from (10, 0, 0) to (12, 4, 8), and returns its path. */
const writeTransformedInput = () =>
  writeTetrahedron(({ json }) => Object.assign(json.nodes[0], { translation: [10, 0, 0], scale: [2, 2, 2] })).input

async function runNormalise(input, ...flags) {
  const output = join(createTempDirectory(), "new", "it's.glb")
  await runCli(["normalise", input, output, ...flags])
  const root = (await new NodeIO().read(output)).getRoot()
  for (const node of root.listNodes())
    expect(node.getMatrix()).toEqual([1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1])
  const [primitive] = root.listMeshes()[0].listPrimitives()
  const indices = [...primitive.getIndices().getArray()]
  const readCorners = (name) =>
    indices.map((index) => new Vector3(...primitive.getAttribute(name).getElement(index, [])))
  const points = readCorners("POSITION")
  const triangles = Array.from({ length: points.length / 3 }, (_, i) => new Triangle(...points.slice(3 * i, 3 * i + 3)))
  return { output, triangles, normals: readCorners("NORMAL"), bounds: getBounds(root.listScenes()[0]) }
}

describe.skipIf(!blender)("with Blender", () => {
  test("the origin moves to the surface's centroid", async () => {
    const { triangles, bounds } = await runNormalise(writeTransformedInput())
    const weightedCentroidSum = new Vector3()
    for (const triangle of triangles)
      weightedCentroidSum.addScaledVector(triangle.getMidpoint(new Vector3()), triangle.getArea())
    expect(weightedCentroidSum.toArray()).toEqual(closeToPoint([0, 0, 0]))
    expect(bounds.max[2] - bounds.min[2]).toBeCloseTo(8)
  })

  test.each([
    [
      ["--origin", "keep"],
      [10, 0, 0],
      [12, 4, 8],
    ],
    [
      ["--origin", "bounds", "--size", "4"],
      [-0.5, -1, -2],
      [0.5, 1, 2],
    ],
  ])("%s", async (flags, min, max) => {
    expect((await runNormalise(writeTransformedInput(), ...flags)).bounds).toEqual({
      min: closeToPoint(min),
      max: closeToPoint(max),
    })
  })

  test("--origin match uses the size and the position of --reference", async () => {
    const { bounds } = await runNormalise(
      writeTetrahedron().input,
      "--reference",
      writeTransformedInput(),
      "--origin",
      "match",
    )
    expect(bounds).toEqual({ min: closeToPoint([10, 0, 0]), max: closeToPoint([12, 4, 8]) })
  })

  test("the faces and normals of a mirrored mesh still point outward", async () => {
    const input = join(createTempDirectory(), "mirrored.glb")
    await writeSample(input, { triangles: 2000 })
    const document = await new NodeIO().read(input)
    document.getRoot().listNodes()[0].setScale([-1, 1, 1])
    await new NodeIO().write(input, document)
    const { triangles, normals } = await runNormalise(input)
    expect(triangles.reduce((volume, { a, b, c }) => volume + a.clone().cross(b).dot(c), 0)).toBeGreaterThan(0)
    const cosines = normals.map((normal, i) => normal.dot(triangles[Math.floor(i / 3)].getNormal(new Vector3())))
    expect(cosines.reduce((sum, value) => sum + value) / cosines.length).toBeGreaterThan(0.8)
  })

  test.each([
    ["fbx", "export_scene.fbx"],
    ["blend", "wm.save_mainfile"],
  ])("a cube in a .%s file is converted to a GLB that builds", async (extension, exporter) => {
    const input = join(createTempDirectory(), `cube.${extension}`)
    const script = `import bpy, sys; bpy.ops.${exporter}(filepath=sys.argv[-1])`
    execFileSync(blender, ["--background", "--factory-startup", "--python-expr", script, "--", input], {
      stdio: "ignore",
    })
    const report = await buildWithReport((await runNormalise(input)).output, createTempDirectory())
    expect(report).toMatchObject({ triangles: 12, materials: 1, bounds: { max: closeToPoint([1, 1, 1]) } })
  })

  test("a corrupt file is reported by name, and nothing is written", async () => {
    const { directory, input } = writeInput("Kaydara FBX Binary", "a.fbx")
    await expectCliFailure(["normalise", input, join(directory, "a.glb")], `${input}: `)
    expect(readdirSync(directory)).toEqual(["a.fbx"])
  })
})

test("--blender takes precedence over BLENDER, and BLENDER over the PATH", async () => {
  const { directory, input } = writeTetrahedron()
  const args = ["normalise", input, join(directory, "a.glb")]
  const BLENDER = join(directory, "other")
  writeFileSync(BLENDER, "#!/bin/sh\necho I am not Blender >&2\n", { mode: 0o755 })
  await expectCliFailure(args, "I am not Blender", { BLENDER })
  await expectCliFailure([...args, "--blender", join(directory, "none")], "there is no Blender at", { BLENDER })
})

test("the next run removes the temporary directory of a killed one", async () => {
  const { directory, input } = writeTetrahedron()
  const args = ["normalise", input, join(directory, "a.glb")]
  const BLENDER = join(createTempDirectory(), "blender")
  writeFileSync(BLENDER, "#!/bin/sh\nkill -KILL $PPID\n", { mode: 0o755 })
  await tryCli(args, { BLENDER })
  expect(readdirSync(directory)).toHaveLength(2)
  await tryCli([...args, "--blender", "none"])
  expect(readdirSync(directory)).toEqual(["model.glb"])
})

test("invalid arguments are rejected", async () => {
  const { directory, input } = writeTetrahedron()
  await expectCliFailure(["normalise", input, input], "is also an input")
  await expectCliFailure(["normalise", input, join(directory, "a.fbx")], ".glb")
  await expectCliFailure(["normalise", input, join(directory, "a.glb"), "--origin", "match"], "--reference")
})
