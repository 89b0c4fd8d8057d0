// `npm run golden`: adds the golden builds that test/golden lacks, and records what each draws. It never replaces one.
import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import type { GoldenSource } from "../test/fixtures/golden-sources.ts"
import { launchChromium, provideChromium } from "./lib/chromium.ts"
import { runTheia } from "./lib/sample-build.ts"
import { root, runScript } from "./lib/shell.ts"
import { buildTargets } from "./lib/targets.ts"

function buildGolden(golden: GoldenSource, sourcePath: string, buildDirectory: string): void {
  const { flags = [], isRepacked, manifestFields } = golden
  const formatFlags = isRepacked ? ["--format", "4"] : []
  runTheia(["build", sourcePath, buildDirectory, "--force", "--quiet", ...flags, ...formatFlags])
  if (isRepacked) runTheia(["repack", buildDirectory, buildDirectory, "--force"])
  if (!manifestFields) return
  const manifestPath = join(buildDirectory, "manifest.json")
  const manifest = JSON.parse(readFileSync(manifestPath, "utf8"))
  writeFileSync(manifestPath, `${JSON.stringify({ ...manifest, ...manifestFields })}\n`)
}

async function recordDrawing(directory: string): Promise<unknown> {
  const { startStaticServer } = await import("./lib/static-server.ts")
  using server = await startStaticServer({ model: directory })
  await using browser = await launchChromium()
  const page = await browser.newPage()
  await page.goto(server.url)
  return await page.evaluate(
    'import("/theia/smoke/support/page/golden.js").then((module) => module.describeDrawing("model"))',
  )
}

await runScript(async () => {
  await buildTargets()
  await provideChromium()
  // The import is dynamic because the fixture needs npm dependencies, which a fresh clone has not installed yet.
  const { goldenSources, writeGoldenSource } = await import("../test/fixtures/golden-sources.ts")
  const sourcePath = join(root, "build/golden.glb")
  for (const [name, golden] of Object.entries(goldenSources)) {
    const directory = join(root, "test/golden", name)
    if (existsSync(join(directory, "drawn.json"))) continue
    await writeGoldenSource(sourcePath, golden)
    buildGolden(golden, sourcePath, join(directory, "built"))
    writeFileSync(join(directory, "drawn.json"), `${JSON.stringify(await recordDrawing(directory))}\n`)
    console.log(`Added ${directory}`)
  }
})
