// `npm test [-- c|js|cli|smoke [NAME...]]`
import { provideChromium } from "./lib/chromium.ts"
import { runCTests } from "./lib/cmake.ts"
import { runDependency, runScript, selectNames } from "./lib/shell.ts"
import { buildTargets } from "./lib/targets.ts"

await runScript(async ([suiteName, ...testNames]) => {
  const suites = selectNames(["c", "js", "cli", "smoke"], suiteName ? [suiteName] : [])
  if (suites.includes("c")) runCTests(testNames)

  const projects = suites.filter((suite) => suite !== "c")
  if (projects.length === 0) return
  await buildTargets()
  if (projects.includes("smoke")) await provideChromium()
  runDependency("vitest", ["run", ...projects.map((project) => `--project=${project}`), ...testNames])
})
