import { type Command, Option } from "commander"
import { describeFormats } from "../../input/formats.ts"
import { createAllowPathOption, parsePositiveNumber } from "../common/options.ts"
import type { NormaliseOptions } from "./normalise.ts"

export function declareNormaliseCommand(command: Command): void {
  command
    .alias("normalize")
    .description("convert a model to GLB with Blender, and bake its transforms into its vertices")
    .argument("<source>", `a file in ${describeFormats("blender", "gltf", "native")} format`)
    .argument("<output>", "the GLB file to write")
    .option("--size <length>", "scale the model so that its largest extent is this", parsePositiveNumber)
    .option("--reference <file>", "scale the model to the largest extent of this one, unless --size is given")
    .addOption(
      new Option(
        "--origin <mode>",
        "put the origin at the center of the surface or bounds, match the reference, or keep it",
      )
        .choices(["surface", "bounds", "match", "keep"])
        .default("surface"),
    )
    .option("--no-textures", "omit the textures")
    .addOption(createAllowPathOption())
    .option("--force", "replace the output if it exists")
    .option("--blender <path>", "Blender executable (default: $BLENDER, the PATH, or a standard install location)")
    .action(async (sourcePath: string, outputPath: string, options: NormaliseOptions) => {
      const { runNormalise } = await import("./normalise.ts")
      await runNormalise(sourcePath, outputPath, options)
    })
}
