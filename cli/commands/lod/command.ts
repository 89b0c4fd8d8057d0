import { type Command, InvalidArgumentError, Option } from "commander"
import { describeFormats } from "../../input/formats.ts"
import {
  createRangeParser,
  declareExecutionOptions,
  declareInputOptions,
  parsePositiveInteger,
  parsePositiveNumber,
  splitPaths,
} from "../common/options.ts"
import type { LodOptions } from "./options.ts"

/** The limit of native/lod/chain.h. */
const MAX_LEVEL_COUNT = 32

function parseErrorList(text: string): number[] {
  const errors = text.split(",").map((token) => (token.trim() ? Number(token) : Number.NaN))
  const isIncreasing = errors.every((error, i) => (i === 0 ? error >= 0 : error > errors[i - 1]))
  if (isIncreasing && errors.every(Number.isFinite) && errors.length <= MAX_LEVEL_COUNT) return errors
  throw new InvalidArgumentError(`Expected up to ${MAX_LEVEL_COUNT} increasing numbers, such as 0,0.01,0.05.`)
}

export function declareLodCommand(command: Command): void {
  declareInputOptions(command)
    .description("create a chain of GLB files for each mesh, and a 3D Tiles tileset that refers to them")
    .usage("[options] <files...> <directory>")
    .argument("<paths...>", `${describeFormats("gltf", "native")} files, one for each tile, then the output directory`)
    .optionsGroup("Levels:")
    .addOption(
      new Option("--errors <a,b,c>", "target error of each level, in source units; 0 keeps the source")
        .argParser(parseErrorList)
        .conflicts(["levels", "firstError", "step"]),
    )
    .option("--levels <n>", "number of levels", createRangeParser(1, MAX_LEVEL_COUNT, parsePositiveInteger), 4)
    .option(
      "--first-error <length>",
      "error of the finest level (default: the tile's extent / 400)",
      parsePositiveNumber,
    )
    .option("--step <factor>", "ratio between the errors of consecutive levels", createRangeParser(1.01, 1000), 2.5)
    .optionsGroup("Screen (determines the distance from which each level is adequate):")
    .option("--screen-error <pixels>", "acceptable screen-space error", parsePositiveNumber, 16)
    .option("--screen-height <pixels>", "viewport height", parsePositiveNumber, 1080)
    .option("--fov <degrees>", "vertical field of view", createRangeParser(0.1, 179), 60)
    .optionsGroup("Simplification:")
    .option("--normal-weight <w>", "weight of normals in the error metric", createRangeParser(0, 1000), 0.5)
    .option("--uv-weight <w>", "weight of UVs; 0 also allows crossing UV seams", createRangeParser(0, 1000), 10)
    .option("--keep-uvs", "never bake a new texture for a level that UV seams limit")
    .option("--no-lock-border", "allow each tile's outer border to be simplified")
    .addOption(new Option("--compress <method>", "compress the geometry").choices(["meshopt", "draco"]))
  declareExecutionOptions(command).action(async (paths: string[], options: LodOptions) => {
    const { inputPaths, outputPath } = splitPaths(command, paths)
    const { runLod } = await import("./lod.ts")
    await runLod(inputPaths, outputPath, options)
  })
}
