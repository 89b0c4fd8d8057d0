// The targets of `npm run build`, in dependency order.
import { buildNativeTool, compileTargets } from "./cmake.ts"
import { installDependencies } from "./dependencies.ts"
import { selectNames } from "./shell.ts"

/** The import is dynamic because the bundler is an npm dependency, which a fresh clone has not installed yet. */
const importBundler = () => import("./bundle.ts")

const targets: Record<string, () => void | Promise<void>> = {
  native: buildNativeTool,
  cli: async () => (await importBundler()).bundleCli(),
  wasm: () => compileTargets("wasm", ["all"]),
  library: async () => (await importBundler()).bundleLibrary(),
  viewer: async () => (await importBundler()).bundleViewer(),
}

/** Builds the targets `names`, or all of them if it is empty. */
export async function buildTargets(names: string[] = []): Promise<void> {
  const selected = selectNames(Object.keys(targets), names)
  installDependencies()
  for (const name of selected) await targets[name]()
}
