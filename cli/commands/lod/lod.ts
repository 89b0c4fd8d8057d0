// `theia lod`. Each input file is one tile of the tileset, and gets one chain of levels.
import { detectFormat } from "../../input/formats.ts"
import { InputSnapshot } from "../../support/input-snapshot.ts"
import { OutputDirectory } from "../../support/output-directory.ts"
import { getElapsedSeconds } from "../../support/progress.ts"
import { createInterruptSignal } from "../../support/signals.ts"
import { createTileNames, formatLevelFileName } from "./file-names.ts"
import type { LodOptions } from "./options.ts"
import { simplifyInputs } from "./simplify.ts"
import { formatTileSummary } from "./summary.ts"
import { createTileset, LOD_OUTPUT } from "./tileset.ts"

export async function runLod(inputPaths: string[], outputPath: string, options: LodOptions): Promise<void> {
  const snapshot = new InputSnapshot(inputPaths)
  const files = inputPaths.map(detectFormat)
  const signal = createInterruptSignal()
  using output = new OutputDirectory(outputPath, LOD_OUTPUT, { inputPaths, force: options.force })
  const levelCount = options.errors?.length ?? options.levels
  const fileNames = createTileNames(inputPaths).flatMap((tileName) =>
    Array.from({ length: levelCount }, (_, level) => formatLevelFileName(tileName, level)),
  )
  output.checkNamesAvailable(fileNames)

  // glTF-Transform loads while the native tool works.
  const [simplified, { writeLevels }] = await Promise.all([
    snapshot.runChecked(() => simplifyInputs(files, snapshot, output.stagingPath, options, signal)),
    import("./levels.ts"),
  ])
  const tiles = await writeLevels(inputPaths, simplified, output.stagingPath, options, signal)
  snapshot.checkUnchanged()
  output.commit(createTileset(tiles), fileNames)

  const seconds = getElapsedSeconds()
  if (options.json) console.log(JSON.stringify({ tiles, leftOut: simplified.ignoredFeatures, seconds }))
  else if (!options.quiet)
    console.log(`${tiles.map(formatTileSummary).join("\n\n")}\n\nWrote ${outputPath} in ${seconds.toFixed(1)} s`)
}
