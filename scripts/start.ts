// `npm start [-- [FILE] [PREVIEW OPTIONS]]`: builds the package, then builds FILE or a sample mesh and previews it.
import { join, resolve } from "node:path"
import { generateSample, runTheia } from "./lib/sample-build.ts"
import { runScript } from "./lib/shell.ts"
import { buildTargets } from "./lib/targets.ts"

await runScript(async (args) => {
  const file = args[0]?.startsWith("-") ? undefined : args.shift()
  await buildTargets()
  // npm runs scripts in the checkout, and stores the user's working directory in INIT_CWD.
  const inputPath = file ? resolve(process.env.INIT_CWD ?? ".", file) : await generateSample()
  const outputDirectory = join("build", "model")
  runTheia(["build", inputPath, outputDirectory, "--force"])
  runTheia(["preview", outputDirectory, ...args])
})
