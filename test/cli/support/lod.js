// Runs `theia lod`, and reads its output.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { NodeIO } from "@gltf-transform/core"
import { ALL_EXTENSIONS } from "@gltf-transform/extensions"
import draco from "draco3dgltf"
import { validateBytes } from "gltf-validator"
import { MeshoptDecoder } from "meshoptimizer"
import { expect } from "vitest"
import { runCli } from "./cli.js"
import { createTempDirectory } from "./files.js"

const VALIDATOR_ERROR_SEVERITY = 0

const decoders = { "draco3d.decoder": await draco.createDecoderModule(), "meshopt.decoder": MeshoptDecoder }
const io = new NodeIO().registerExtensions(ALL_EXTENSIONS).registerDependencies(decoders)

/**
 * Resolves to the output of `--json`, plus `outputDirectory` and each level's glTF `root`. It expects every file to
 * pass the Khronos validator.
 */
export async function runLod(inputs, flags = []) {
  const outputDirectory = createTempDirectory()
  const report = JSON.parse(await runCli(["lod", ...[inputs].flat(), outputDirectory, "--json", ...flags]))
  for (const level of report.tiles.flatMap(({ levels }) => levels)) {
    const bytes = new Uint8Array(readFileSync(join(outputDirectory, level.file)))
    expect(bytes.length).toBe(level.bytes)
    const { messages } = (await validateBytes(bytes)).issues
    expect(messages.filter(({ severity }) => severity === VALIDATOR_ERROR_SEVERITY)).toEqual([])
    level.root = (await io.readBinary(bytes)).getRoot()
  }
  return { ...report, outputDirectory }
}

export function listPrimitives(level) {
  return level.root.listMeshes()[0].listPrimitives()
}

/** Returns each triangle of `level` as three positions, which are strings so that they can be compared. */
export function listTriangles(level) {
  const origin = level.root.listNodes()[0].getTranslation()
  return listPrimitives(level).flatMap((primitive) => {
    const positions = primitive.getAttribute("POSITION")
    const corners = Array.from(primitive.getIndices().getArray(), (index) => {
      const position = positions.getElement(index, [])
      return position.map((value, axis) => value + origin[axis]).join()
    })
    return Array.from({ length: corners.length / 3 }, (_, i) => corners.slice(3 * i, 3 * i + 3))
  })
}

/** Returns the directed edges that have no opposite edge, sorted. */
export function listOpenEdges(triangles) {
  const edges = triangles.flatMap((corners) => corners.map((from, i) => [from, corners[(i + 1) % 3]]))
  const edgeKeys = new Set(edges.map(([from, to]) => `${from} ${to}`))
  return edges
    .filter(([from, to]) => !edgeKeys.has(`${to} ${from}`))
    .map((edge) => edge.join(" "))
    .sort()
}

/** Splits a mesh into four at `x` and `z`. Each triangle goes to the quadrant of its first vertex. */
export function splitIntoQuadrants({ positions, indices }, x, z) {
  const quadrants = [[], [], [], []]
  for (let i = 0; i < indices.length; i += 3) {
    const offset = 3 * indices[i]
    const quadrantIndex = Number(positions[offset] > x) + 2 * Number(positions[offset + 2] > z)
    quadrants[quadrantIndex].push(...indices.slice(i, i + 3))
  }
  return quadrants.map((quadrant) => ({ positions, indices: Uint32Array.from(quadrant) }))
}
