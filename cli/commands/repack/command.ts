import type { Command } from "commander"
import { createThreadsOption, parseInteger, parseOutputFormat } from "../common/options.ts"
import type { RepackOptions } from "./repack.ts"

export function declareRepackCommand(command: Command): void {
  command
    .description("rewrite a build in another format or on a coarser grid, with the same clusters, groups and errors")
    .argument("<from>", "a build in format 2, 3, 4 or 5")
    .argument("<to>", "the output directory, which may be the same one")
    .option("--position-bits <n>", "maximum bits of the position grid along the longest axis", parseInteger)
    .option("--format <3|4|5>", "output format", parseOutputFormat, 5)
    .option("--force", "write to a directory that is not empty, replacing the build in it")
    .addOption(createThreadsOption())
    .action(async (sourcePath: string, outputPath: string, options: RepackOptions) => {
      const { runRepack } = await import("./repack.ts")
      await runRepack(sourcePath, outputPath, options)
    })
}
