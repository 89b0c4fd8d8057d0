// A generated survey that differs from the knot on which the defaults were tuned: an open height field with ridges and
// terraces, whose UV islands are shuffled in a texture of six texels for each triangle.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import sharp from "sharp"
import { Vector3 } from "three"
import { encodeObj } from "../test/fixtures/mesh-files.ts"
import { sampleNoise } from "../test/fixtures/sample.ts"

export type TerrainMesh = Record<"positions" | "uvs", Float32Array<ArrayBuffer>> & { indices: Uint32Array<ArrayBuffer> }

/** The two sizes at which commands and calls are timed. */
export const TERRAIN_TRIANGLE_COUNTS = [200_000, 2_000_000]

const ISLAND_QUADS = 20
const point = new Vector3()

/** `x` and `z` are in [0, 1]. */
function getHeight(x: number, z: number, finestFrequency: number): number {
  let sum = 0
  for (let frequency = 3; frequency < finestFrequency; frequency *= 2.3)
    sum += (0.5 - Math.abs(sampleNoise(point.set(x, 0, z), frequency, 7))) / frequency
  return 0.4 * sum + 0.004 * Math.round(20 * sum)
}

export function createTerrainMesh(triangleCount: number): TerrainMesh {
  const islandsPerSide = Math.round(Math.sqrt(triangleCount / 2) / ISLAND_QUADS)
  const [quadsPerSide, islandVertices] = [islandsPerSide * ISLAND_QUADS, ISLAND_QUADS + 1]
  const positions = new Float32Array(3 * (islandsPerSide * islandVertices) ** 2)
  const uvs = new Float32Array(2 * (islandsPerSide * islandVertices) ** 2)
  const indices = new Uint32Array(6 * quadsPerSide ** 2)
  for (let island = 0, vertex = 0, corner = 0; island < islandsPerSide ** 2; island++) {
    const atlasCell = (island * 7919) % islandsPerSide ** 2
    for (let j = 0; j < islandVertices; j++)
      for (let i = 0; i < islandVertices; i++, vertex++) {
        const x = ((island % islandsPerSide) * ISLAND_QUADS + i) / quadsPerSide
        const z = (Math.floor(island / islandsPerSide) * ISLAND_QUADS + j) / quadsPerSide
        positions.set([100 * x, 100 * getHeight(x, z, quadsPerSide / 2), 100 * z], 3 * vertex)
        const [u, v] = [
          (atlasCell % islandsPerSide) + (i + 0.5) / islandVertices,
          Math.floor(atlasCell / islandsPerSide) + (j + 0.5) / islandVertices,
        ]
        uvs.set([u / islandsPerSide, v / islandsPerSide], 2 * vertex)
        if (i === ISLAND_QUADS || j === ISLAND_QUADS) continue
        for (const offset of [0, islandVertices, islandVertices + 1, 0, islandVertices + 1, 1])
          indices[corner++] = vertex + offset
      }
  }
  return { positions, uvs, indices }
}

/** Writes `textured.obj` with its material and its JPEG, and resolves to its path. */
export async function writeTexturedObj(directory: string, mesh: TerrainMesh): Promise<string> {
  const width = Math.round(Math.sqrt(2 * mesh.indices.length))
  const texels = Buffer.alloc(3 * width * width)
  for (let texel = 0; texel < width * width; texel++) {
    point.set(texel % width, Math.floor(texel / width), 0)
    const [coarseNoise, fineNoise] = [sampleNoise(point, 0.02, 1), 25 * sampleNoise(point, 0.4, 2)]
    texels.set([120 + 50 * coarseNoise + fineNoise, 130 + 20 * coarseNoise + fineNoise, 80 + fineNoise], 3 * texel)
  }
  await sharp(texels, { raw: { width, height: width, channels: 3 } }).toFile(join(directory, "ground.jpg"))
  writeFileSync(join(directory, "ground.mtl"), "newmtl ground\nmap_Kd ground.jpg\n")
  const path = join(directory, "textured.obj")
  writeFileSync(path, Buffer.concat([Buffer.from("mtllib ground.mtl\nusemtl ground\n"), encodeObj(mesh)]))
  return path
}
