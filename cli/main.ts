#!/usr/bin/env node
// The `theia` program. Each command's command.ts declares its arguments, and imports its implementation only when it
// runs. Every error ends here, as a message on standard error and a nonzero exit status.
import { program } from "commander"
import packageJson from "../package.json" with { type: "json" }
import { declareBuildCommand } from "./commands/build/command.ts"
import { declareInspectCommand } from "./commands/inspect/command.ts"
import { declareLodCommand } from "./commands/lod/command.ts"
import { declareNormaliseCommand } from "./commands/normalise/command.ts"
import { declarePreviewCommand } from "./commands/preview/command.ts"
import { declareRepackCommand } from "./commands/repack/command.ts"
import { formatError } from "./support/errors.ts"

program
  .name("theia")
  .description("Builds huge meshes into cluster hierarchies that stream into three.js.")
  .version(packageJson.version)
declareBuildCommand(program.command("build"))
declareInspectCommand(program.command("inspect"))
declarePreviewCommand(program.command("preview"))
declareRepackCommand(program.command("repack"))
declareLodCommand(program.command("lod"))
declareNormaliseCommand(program.command("normalise"))

try {
  await program.parseAsync()
} catch (error) {
  console.error(`theia: ${formatError(error)}`)
  // A signal handler may have set the status already.
  process.exitCode ||= 1
}
