// `npm run build [-- TARGET...]`
import { runScript } from "./lib/shell.ts"
import { buildTargets } from "./lib/targets.ts"

await runScript(buildTargets)
