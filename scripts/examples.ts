// `npm run examples [-- VITE OPTIONS]`: builds the package and the sample models, and serves examples/.
import { join } from "node:path"
import { generateSample, runTheia } from "./lib/sample-build.ts"
import { root, runDependency, runScript } from "./lib/shell.ts"
import { buildTargets } from "./lib/targets.ts"

await runScript(async (args) => {
  await buildTargets()
  runTheia(["build", await generateSample(), join("build", "examples", "model"), "--force", "--quiet"])

  const { writeTeapot } = await import("../test/fixtures/sample.ts")
  const teapotPath = join(root, "build", "teapot.glb")
  await writeTeapot(teapotPath)
  runTheia(["build", teapotPath, join("build", "examples", "teapot"), "--force", "--quiet"])

  runDependency("vite", ["examples", ...args])
})
