import { type Command, Option } from "commander"
import { describeFormats } from "../../input/formats.ts"
import {
  declareExecutionOptions,
  declareInputOptions,
  parseByteSize,
  parseExistingDirectory,
  parseInteger,
  parseOutputFormat,
  parsePositiveInteger,
  parsePositiveNumber,
  splitPaths,
} from "../common/options.ts"
import type { BuildOptions } from "./build.ts"

export function declareBuildCommand(command: Command): void {
  declareInputOptions(command)
    .description("build meshes into a directory of static files")
    .usage("[options] <files...> <directory>")
    .argument(
      "<paths...>",
      `${describeFormats("gltf", "native")} files, which form one model, then the output directory`,
    )
    .option("--target-tris <n>", "first simplify the source to this many triangles", parseInteger)
    .optionsGroup("Precision (by default the grid step follows the shortest edges):")
    .option("--position-bits <n>", "bits of the position grid along the longest axis", parsePositiveInteger)
    .addOption(
      new Option("--precision <step>", "step of the position grid, in source units")
        .argParser(parsePositiveNumber)
        .conflicts("positionBits"),
    )
    .optionsGroup("Hierarchy:")
    .option("--max-tris <n>", "maximum triangles in a cluster", parsePositiveInteger)
    .option("--max-verts <n>", "maximum vertices in a cluster", parsePositiveInteger)
    .option("--group <n>", "target number of clusters in a group", parsePositiveInteger)
    .option("--max-group <n>", "maximum clusters in a group, where simplification stalls", parsePositiveInteger)
    .option("--lock-border", "preserve open borders exactly, so that separately built tiles meet")
    .option("--permissive", "simplify across UV seams freely, and bake nothing")
    .addOption(
      new Option("--keep-uvs", "bake nothing, and spend triangles to keep textures undistorted").conflicts(
        "permissive",
      ),
    )
    .option("--regularize", "prefer evenly shaped triangles, at a small cost in error")
    .option("--partition", "group clusters by shared border, which Theia always does")
    .option("--format <3|4|5>", "output format; 3 and 4 are for viewers that read no other", parseOutputFormat, 5)
  declareExecutionOptions(command)
    .option("--memory <size>", "memory limit, such as 2G (default: half of the machine's memory)", parseByteSize)
    .option(
      "--temp <directory>",
      "directory for data that exceeds the limit (default: the output directory)",
      parseExistingDirectory,
    )
    .action(async (paths: string[], options: BuildOptions) => {
      const { inputPaths, outputPath } = splitPaths(command, paths)
      const { runBuild } = await import("./build.ts")
      await runBuild(inputPaths, outputPath, options)
    })
}
