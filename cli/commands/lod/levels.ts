// Converts the native tool's files for each level to GLB files.
import { rmSync, writeFileSync } from "node:fs"
import { readFile } from "node:fs/promises"
import { join } from "node:path"
import { createGlbEncoder } from "./compression.ts"
import { createLevelDocument } from "./document.ts"
import { createTileNames } from "./file-names.ts"
import type { LodOptions } from "./options.ts"
import type { SimplifiedInputs } from "./simplify.ts"
import { summarizeTile, type TileSummary } from "./summary.ts"
import { encodeBakedImage, LevelImageCache } from "./textures.ts"

function readAndRemoveFile(path: string): Promise<Buffer<ArrayBuffer>> {
  return readFile(path).finally(() => rmSync(path))
}

/** Replaces the native tool's files in `stagingPath` with GLB files, and resolves to a summary of each tile. */
export async function writeLevels(
  inputPaths: string[],
  { chains, materialSet }: SimplifiedInputs,
  stagingPath: string,
  options: LodOptions,
  signal: AbortSignal,
): Promise<TileSummary[]> {
  const { materials, images = [] } = materialSet
  const encoder = await createGlbEncoder(options.compress, chains)
  const tiles: TileSummary[] = []
  for (const [inputIndex, tileName] of createTileNames(inputPaths).entries()) {
    const chain = chains[inputIndex]
    const tile = summarizeTile(inputPaths[inputIndex], tileName, chain, encoder.maxDisplacement, options)
    for (const [level, summary] of tile.levels.entries()) {
      const { geometricError, bakedTexture } = summary
      const geometryPath = join(stagingPath, `${inputIndex}-${level}`)
      const geometryBytes = await readAndRemoveFile(geometryPath)
      const bakedImage =
        bakedTexture && (await encodeBakedImage(await readAndRemoveFile(`${geometryPath}.rgb`), bakedTexture))
      signal.throwIfAborted()
      const imageCache = new LevelImageCache(stagingPath, images, level)
      const content = { tileName, chain, geometryBytes, geometricError, materials, imageCache, bakedImage }
      const glb = await encoder.encode(await createLevelDocument(content), chain)
      writeFileSync(join(stagingPath, summary.file), glb)
      summary.bytes = glb.length
    }
    tiles.push(tile)
  }
  return tiles
}
