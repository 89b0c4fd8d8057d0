// Times every command on a generated terrain at two sizes. `node bench/commands.ts [PATTERN]`
import { rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import {
  encodeAsciiPly,
  encodeAsciiStl,
  encodeBinaryPly,
  encodeBinaryStl,
  encodeObj,
} from "../test/fixtures/mesh-files.ts"
import { writeGlb } from "../test/fixtures/sample.ts"
import { writeDracoGlb, writeGltfpackGlb } from "./peers.ts"
import { createTerrainMesh, TERRAIN_TRIANGLE_COUNTS, type TerrainMesh, writeTexturedObj } from "./terrain.ts"
import { createTempDirectory, round, type Timing, timeTheia } from "./timing.ts"

const ENCODERS: Record<string, (mesh: TerrainMesh) => Buffer> = {
  "binary.ply": encodeBinaryPly,
  "ascii.ply": encodeAsciiPly,
  "binary.stl": encodeBinaryStl,
  "ascii.stl": encodeAsciiStl,
  "plain.obj": encodeObj,
}

/** An argument that contains a dot is a path in the temporary directory. `createInput` writes those that are inputs. */
const COMMANDS = [
  ...["plain.glb", "draco.glb", "meshopt.glb", ...Object.keys(ENCODERS), "textured.obj"].map(
    (file) => `build ${file} out.dir`,
  ),
  "build plain.glb out.dir --format 4",
  "inspect format.5",
  "inspect format.5 --measure plain.glb",
  "inspect format.4",
  "repack format.5 out.dir",
  "repack format.5 out.dir --format 4",
  "repack format.4 out.dir",
  "lod plain.glb out.dir",
  "lod plain.glb out.dir --compress meshopt",
  "lod plain.glb out.dir --compress draco",
  "lod textured.obj out.dir",
  "preview format.5 --export out.dir",
]

async function createInput(name: string, directory: string, mesh: TerrainMesh): Promise<void> {
  const path = join(directory, name)
  const plainPath = join(directory, "plain.glb")
  if (name in ENCODERS) writeFileSync(path, ENCODERS[name](mesh))
  else if (name === "textured.obj") await writeTexturedObj(directory, mesh)
  else if (name.startsWith("format.")) timeTheia(["build", plainPath, path, "--format", name.slice(-1)])
  else if (name === "draco.glb") await writeDracoGlb(plainPath, path)
  else if (name === "meshopt.glb") writeGltfpackGlb(plainPath, path)
}

async function timeCommands(triangleCount: number, commands: string[]): Promise<Timing[]> {
  using temp = createTempDirectory()
  const mesh = createTerrainMesh(triangleCount)
  await writeGlb(join(temp.path, "plain.glb"), mesh)
  const argumentLists = commands.map((command) => command.split(" "))
  for (const name of new Set(argumentLists.flat())) await createInput(name, temp.path, mesh)
  return argumentLists.map((args) => {
    rmSync(join(temp.path, "out.dir"), { recursive: true, force: true })
    return timeTheia(args.map((arg) => (arg.includes(".") ? join(temp.path, arg) : arg)))
  })
}

export async function benchmarkCommands(pattern = ""): Promise<void> {
  const commands = COMMANDS.filter((command) => command.match(pattern))
  const small = await timeCommands(TERRAIN_TRIANGLE_COUNTS[0], commands)
  const large = await timeCommands(TERRAIN_TRIANGLE_COUNTS[1], commands)
  const rows = commands.map((command, index) => [
    command,
    {
      "small, CPU s": round(small[index].cpuSeconds),
      "large, CPU s": round(large[index].cpuSeconds),
      growth: round(large[index].cpuSeconds / small[index].cpuSeconds, 1),
      "large, s": round(large[index].seconds),
    },
  ])
  console.log(`On ${TERRAIN_TRIANGLE_COUNTS.map((count) => count.toLocaleString("en")).join(" and ")} triangles`)
  console.table(Object.fromEntries(rows))
}

if (import.meta.main) await benchmarkCommands(process.argv[2])
