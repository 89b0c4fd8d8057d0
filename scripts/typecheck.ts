// `npm run typecheck`: checks the browser code against the DOM's types, and the CLI and scripts against Node.js's.
import { installDependencies } from "./lib/dependencies.ts"
import { runDependency, runScript } from "./lib/shell.ts"

await runScript(() => {
  installDependencies()
  for (const project of [".", "cli", "scripts"]) runDependency("tsc", ["--project", project])
})
