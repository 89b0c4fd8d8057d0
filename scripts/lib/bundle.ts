// Bundles the TypeScript into dist/: the library, its decode worker, the command line and the viewer.
import { chmodSync, globSync, readFileSync, rmSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import { gzipAsync } from "@gfx/zopfli"
import { type BuildOptions, build, type InputOptions, type Plugin, type PreRenderedChunk } from "rolldown"
import { root, runDependency } from "./shell.ts"

const distDirectory = join(root, "dist")

/** The oldest supported browsers. smoke/browser-baseline.test.js removes the APIs that they lack. */
const BROWSER_TARGETS = ["chrome100", "firefox113", "safari16.4"]

const commonOptions = {
  cwd: root,
  // Compressing the wasm modules dominates every build, which is not worth a warning.
  checks: { bundlerTimings: false },
  transform: { target: BROWSER_TARGETS },
  // The constants of js/bindings/layout.ts are read in every frame, and as literals they also take less space.
  optimization: { inlineConst: { mode: "all" } },
} satisfies InputOptions

const workerOptions = {
  ...commonOptions,
  input: "worker/decode.ts",
  output: { format: "iife", minify: true, file: join(distDirectory, "worker.js") },
} satisfies BuildOptions

/**
 * Returns a wasm module as gzip data in base64. A server's own gzip would leave plain base64 a third larger, because
 * the encoding hides repeated byte sequences.
 */
async function encodeWasmModule(fileName: string): Promise<string> {
  const compressed = await gzipAsync(readFileSync(join(root, "build/wasm", fileName)), { numiterations: 5 })
  return Buffer.from(compressed).toString("base64")
}

async function bundleWorkerSource(): Promise<string> {
  const { output } = await build({ ...workerOptions, write: false })
  return output[0].code
}

/** The modules that js/bindings/embedded.d.ts declares. Each exports one string. */
const embeddedStrings: Record<string, () => Promise<string>> = {
  "theia:wasm": () => encodeWasmModule("theia.wasm"),
  "theia:legacy-wasm": () => encodeWasmModule("legacy.wasm"),
  "theia:instances-wasm": () => encodeWasmModule("instances.wasm"),
  "theia:tiles-wasm": () => encodeWasmModule("tiles.wasm"),
  "theia:worker": bundleWorkerSource,
}

/** Provides the modules of `embeddedStrings`. Vitest uses it too. */
export const embeddedModulesPlugin = {
  name: "embedded-modules",
  resolveId: (id: string) => (Object.hasOwn(embeddedStrings, id) ? id : undefined),
  async load(id: string) {
    if (!Object.hasOwn(embeddedStrings, id)) return undefined
    return `export default ${JSON.stringify(await embeddedStrings[id]())}`
  },
}

/**
 * The small modules that several on-demand chunks import and the entry does not. Each would otherwise become a chunk of
 * its own, which the browser discovers one round trip later, and which delays the first frame.
 */
const HOISTED_MODULE_PATHS = ["js/net/request-queue.ts", "js/format/tile-layout.ts"].map((path) => join(root, path))

/** Moves `HOISTED_MODULE_PATHS` into index.js. */
const hoistModulesPlugin: Plugin = {
  name: "hoist-modules",
  transform(code, id) {
    if (HOISTED_MODULE_PATHS.includes(id)) return { moduleSideEffects: "no-treeshake" }
    if (id !== join(root, "js/index.ts")) return undefined
    return [code, ...HOISTED_MODULE_PATHS.map((path) => `import ${JSON.stringify(path)}`)].join("\n")
  },
}

/** Names a chunk that loads on demand after its source file, or after the directory of an index.ts. */
function getChunkFileName({ name, facadeModuleId }: PreRenderedChunk): string {
  return name === "index" && facadeModuleId ? `${basename(dirname(facadeModuleId))}.js` : "[name].js"
}

/**
 * Writes the two entries, and one chunk for each dynamic import. Modules that the chunks share with index.js stay in
 * it, so it is the only file that an untextured build loads.
 */
export async function bundleLibrary(): Promise<void> {
  for (const path of globSync(["*.js", "types"], { cwd: distDirectory }))
    rmSync(join(distDirectory, path), { recursive: true })
  await build({
    ...commonOptions,
    input: { index: "js/index.ts", webgpu: "js/webgpu/index.ts" },
    external: /^three(\/|$)/,
    plugins: [embeddedModulesPlugin, hoistModulesPlugin],
    // This lets index.js export the shared modules to the other chunks, under generated names.
    preserveEntrySignatures: "allow-extension",
    output: { dir: distDirectory, minify: true, chunkFileNames: getChunkFileName },
  })
  await build(workerOptions)
  runDependency("tsc", ["--project", "tsconfig.types.json"])
}

/** Writes one file that includes three.js, so that one script tag is enough on any page. */
export async function bundleViewer(): Promise<void> {
  await build({
    ...commonOptions,
    input: "preview/element.ts",
    moduleTypes: { ".css": "text", ".html": "text" },
    plugins: [embeddedModulesPlugin],
    output: { file: join(distDirectory, "preview/viewer.js"), minify: true, codeSplitting: false },
  })
}

/** Writes one chunk for each dynamic import, so that a command loads only its own code. */
export async function bundleCli(): Promise<void> {
  const { dependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
  const outputDirectory = join(distDirectory, "cli")
  rmSync(outputDirectory, { recursive: true, force: true })
  await build({
    ...commonOptions,
    input: "cli/main.ts",
    platform: "node",
    external: Object.keys(dependencies).map((name) => new RegExp(`^${RegExp.escape(name)}(/|$)`)),
    moduleTypes: { ".py": "text" },
    transform: { target: "node26" },
    output: {
      dir: outputDirectory,
      // Node.js takes about half a millisecond to load a file, so the small modules that most commands use are merged.
      codeSplitting: {
        groups: [
          { name: "startup", test: /cli[\\/](support[\\/](errors|text-format)|input[\\/]formats)\.ts$/ },
          { name: "common", test: /(cli[\\/](support|native)|js[\\/]format)[\\/]|[\\/](report|image-files)\.ts$/ },
        ],
      },
    },
  })
  chmodSync(join(outputDirectory, "main.js"), 0o755)
}
