import { type Command, Option } from "commander"
import { declareInputOptions, parseInteger, parsePositiveInteger, parsePositiveNumber } from "../common/options.ts"
import type { PreviewOptions } from "./preview.ts"

export function declarePreviewCommand(command: Command): void {
  command
    .description("view a build or a mesh in the browser, or export it as a site")
    .usage("[options] <directory | files...>")
    .argument("<paths...>", "a build, or mesh files to build first")
    .option("--port <n>", "port on 127.0.0.1 (default: any free port)", parseInteger)
    .option("--no-open", "print the URL without opening a browser")
    .option("--error <pixels>", "the viewer's pixelError", parsePositiveNumber)
    .option("--slots <n>", "maximum resident pages in the viewer", parsePositiveInteger)
    .option("--units <name>", "name of the source's unit in measurements, such as mm")
    .optionsGroup("Export:")
    .addOption(
      new Option("--export <site>", "write a static site to this directory instead of serving").conflicts("port"),
    )
    .option("--title <text>", "title of the page (default: the input's name)")
    .option("--force", "export to a directory that is not empty, replacing an earlier export")
  declareInputOptions(command).action(async (paths: string[], options: PreviewOptions) => {
    const { runPreview } = await import("./preview.ts")
    await runPreview(paths, options)
  })
}
