import type { Command } from "commander"
import { createThreadsOption, declareGeometryOptions } from "../common/options.ts"
import type { InspectOptions } from "./inspection.ts"

export function declareInspectCommand(command: Command): void {
  command
    .description("validate every page of a build, and print its totals")
    .argument("<directory|url>", "a build. For a URL, the server's configuration is checked too")
    .option("--no-scan", "do not count degenerate, inverted and folded triangles, or open edges")
    .addOption(createThreadsOption())
    .option("--json", "print one JSON object")
    .optionsGroup("Measurement:")
    .option("--measure <files...>", "compare each level's declared error with its distance from these sources")
  declareGeometryOptions(command).action(async (location: string, options: InspectOptions) => {
    const { runInspect } = await import("./inspect.ts")
    await runInspect(location, options)
  })
}
