// Compares a grid of instances with a BatchedMesh that has a chain of six LODs. `node bench/instances.ts [MESH]`
import { spawnSync } from "node:child_process"
import { mkdirSync } from "node:fs"
import { join, resolve } from "node:path"
import { NodeIO } from "@gltf-transform/core"
import { MeshoptSimplifier } from "meshoptimizer"
import { root } from "../scripts/lib/shell.ts"
import { buildTargets } from "../scripts/lib/targets.ts"
import { writeGlb, writeTeapot } from "../test/fixtures/sample.ts"
import { startPageRunner } from "./browser.ts"
import { writePlainGlb } from "./peers.ts"
import { createTempDirectory, timeTheia } from "./timing.ts"

const PIXEL_ERROR = 1.5
/** The triangle ratios that three.js's meshlet pipeline uses. */
const LOD_RATIOS = [1, 0.55, 0.25, 0.1, 0.04, 0.015]

/** The fields of `theia inspect --measure --json` that the comparison uses. */
interface MeasuredLevel {
  measured: { max: number }
  worst: number
}

/** Writes `built/` and `plain.glb` into `directory`. */
async function prepareMesh(inputPath: string, directory: string): Promise<void> {
  timeTheia(["build", inputPath, join(directory, "built"), "--quiet"])
  await writePlainGlb(join(directory, "built"), join(directory, "plain.glb"))
}

function measureLevels(buildDirectory: string, sourcePath: string): MeasuredLevel[] {
  // The exit code is ignored: a build of a simplified mesh exceeds its declared errors, but is still measured.
  const args = [
    join(root, "dist/cli/main.js"),
    "inspect",
    buildDirectory,
    "--no-scan",
    "--json",
    "--measure",
    sourcePath,
  ]
  return JSON.parse(spawnSync(process.execPath, args, { encoding: "utf8" }).stdout).measurement.levels
}

/** Writes `chain-N.glb`, simplified from `plain.glb` by position only. Returns each level's Hausdorff distance to it. */
async function writeLodChain(directory: string): Promise<number[]> {
  const plainPath = join(directory, "plain.glb")
  const [primitive] = (await new NodeIO().read(plainPath)).getRoot().listMeshes()[0].listPrimitives()
  const sourcePositions = primitive.getAttribute("POSITION")?.getArray() as Float32Array
  await MeshoptSimplifier.ready
  const positionRemap = MeshoptSimplifier.generatePositionRemap(sourcePositions, 3)
  const weldedIndices = Uint32Array.from(primitive.getIndices()?.getArray() ?? [], (index) => positionRemap[index])
  const errors = []
  for (const [level, ratio] of LOD_RATIOS.entries()) {
    const targetIndexCount = 3 * Math.round((ratio * weldedIndices.length) / 3)
    const [indices] = MeshoptSimplifier.simplify(weldedIndices, sourcePositions, 3, targetIndexCount, 1)
    const [vertexRemap, vertexCount] = MeshoptSimplifier.compactMesh(indices)
    const positions = new Float32Array(3 * vertexCount)
    for (const [from, to] of vertexRemap.entries())
      if (to < vertexCount) positions.set(sourcePositions.subarray(3 * from, 3 * from + 3), 3 * to)
    const path = join(directory, `chain-${level}.glb`)
    const buildDirectory = join(directory, "level")
    await writeGlb(path, { positions, indices: Uint32Array.from(indices) })
    if (level > 0) timeTheia(["build", path, buildDirectory, "--quiet", "--force"])
    errors.push(level === 0 ? 0 : measureLevels(buildDirectory, plainPath)[0].measured.max)
  }
  return errors
}

function formatTargetRow(value: number, limit: number): object {
  return { measured: Number(value.toPrecision(3)), limit }
}

async function benchmarkGrid(title: string, directory: string): Promise<void> {
  const errors = await writeLodChain(directory)
  // The chain is allowed the same screen-space error as Theia's worst point, measured in the same way.
  const levels = measureLevels(join(directory, "built"), join(directory, "plain.glb"))
  const measuredErrorPx = PIXEL_ERROR * Math.max(...levels.map(({ worst }) => worst))
  const errorList = errors.map((error) => error.toPrecision(2)).join(", ")
  console.log(`${title}, within a measured ${measuredErrorPx.toFixed(2)} px. The chain's errors are ${errorList}.`)

  await using runner = await startPageRunner(directory, "instances.js")
  const smallGrid = { columnCount: 360, pixelError: PIXEL_ERROR }
  const largeGrid = { columnCount: 1000, pixelError: PIXEL_ERROR }
  const webGl = await runner.call("measureClustered", smallGrid)
  const batched = await runner.call("measureBatched", { ...smallGrid, errors, pixelError: measuredErrorPx })
  const webGlLarge = await runner.call("measureClustered", largeGrid)
  const webGpu = await runner.call("measureClusteredWebGpu", smallGrid)
  const webGpuLarge = await runner.call("measureClusteredWebGpu", largeGrid)
  console.table({
    "129,600": webGl,
    "129,600 in a BatchedMesh": batched,
    "1,000,000": webGlLarge,
    "129,600 under WebGPU": webGpu,
    "1,000,000 under WebGPU": webGpuLarge,
    "one plain box under WebGPU": await runner.call("measureBoxWebGpu"),
  })
  console.table({
    "culling and selection, ms": formatTargetRow(webGl.wasmMs, 1),
    "main thread, ms": formatTargetRow(webGl.frameMs, 3),
    "bytes uploaded while still": formatTargetRow(webGl.stillBytes, 0),
    "draw calls": formatTargetRow(webGl.calls, 100),
    "triangles, relative to the chain": formatTargetRow(webGl.triangles / batched.triangles, 0.5),
    "main thread, relative to BatchedMesh": formatTargetRow(webGl.frameMs / batched.frameMs, 0.25),
    "main thread, 1,000,000 relative to 129,600": formatTargetRow(webGlLarge.frameMs / webGl.frameMs, 5),
    "under WebGPU: main thread, 1,000,000, ms": formatTargetRow(webGpuLarge.frameMs, 1),
    "under WebGPU: 1,000,000 relative to 129,600": formatTargetRow(webGpuLarge.frameMs / webGpu.frameMs, 1.5),
  })
}

async function benchmarkTeapot(directory: string): Promise<void> {
  const teapotDirectory = join(directory, "teapot")
  mkdirSync(teapotDirectory)
  await writeTeapot(join(teapotDirectory, "source.glb"))
  await prepareMesh(join(teapotDirectory, "source.glb"), teapotDirectory)
  await benchmarkGrid("The teapot", teapotDirectory)
}

/** Measures the teapot, and then the mesh in `directory`, which contains `built/` and `plain.glb`. */
export async function benchmarkInstances(directory: string): Promise<void> {
  await benchmarkTeapot(directory)
  await benchmarkGrid("The mesh", directory)
}

if (import.meta.main) {
  const [inputPath] = process.argv.slice(2)
  using temp = createTempDirectory()
  await buildTargets(["native", "cli", "wasm", "library"])
  if (inputPath) await prepareMesh(resolve(inputPath), temp.path)
  await (inputPath ? benchmarkInstances(temp.path) : benchmarkTeapot(temp.path))
}
