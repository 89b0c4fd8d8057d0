// The packed tarball, with no configuration, under each bundler and with an import map.
import { execFile } from "node:child_process"
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { promisify } from "node:util"
import { build as esbuild } from "esbuild"
import { createServer, build as viteBuild } from "vite"
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest"
import webpack from "webpack"
import { root } from "../scripts/lib/shell.ts"
import { openPage } from "./support/browser.js"
import { buildColoredKnot } from "./support/models.js"
import { startTestServer } from "./support/test-server.js"

const project = mkdtempSync(join(tmpdir(), "theia-"))
const installed = join(project, "node_modules/three-theia")
const run = async (program, args, cwd = root) => (await promisify(execFile)(program, args, { cwd })).stdout
let tarball

/** The model has a material, so a module that is loaded on demand is needed too. */
const createAppSource = (options = "decodeWorkers: 1") => `
  import { PerspectiveCamera, Scene, WebGLRenderer } from "three"
  import { ClusteredMesh, PageDecoder } from "three-theia"
  window.result = ClusteredMesh.load("/model/built", { pixelError: 0.25, ${options} }).then(async (mesh) => {
    const [renderer, camera, scene] = [new WebGLRenderer(), new PerspectiveCamera(50, 2), new Scene().add(mesh)]
    camera.position.z = 9
    renderer.render(scene, camera)
    await mesh.settled()
    renderer.render(scene, camera)
    return { draws: renderer.info.render.triangles > 1000, workers: mesh.stats.decodeWorkers }
  })`
const createHtml = (script, head = "") =>
  `<!doctype html><link rel="icon" href="data:,">${head}<script type="module" src="${script}"></script>`

beforeAll(async () => {
  tarball = join(
    project,
    (await run("npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", project])).trim(),
  )
  mkdirSync(installed, { recursive: true })
  await run("tar", ["xf", tarball, "--strip-components=1"], installed)
  symlinkSync(join(root, "node_modules/three"), join(project, "node_modules/three"))
  cpSync(await buildColoredKnot(), join(project, "public/model"), { recursive: true })
  writeFileSync(join(project, "package.json"), '{ "type": "module" }')
  writeFileSync(join(project, "app.js"), createAppSource())
  writeFileSync(join(project, "index.html"), createHtml("./app.js"))
})
afterAll(() => rmSync(project, { recursive: true }))

async function getPageResult(baseUrl, ...allowed) {
  const { page, allowMessages } = await openPage(baseUrl)
  allowMessages(...allowed)
  await expect.poll(() => page.evaluate(() => "result" in window)).toBe(true)
  return page.evaluate(() => window.result)
}

/** Serves a directory of the project as `site/`. */
async function serveDirectory(name, headers = {}) {
  const server = await startTestServer({ site: join(project, name), model: await buildColoredKnot() })
  server.commonHeaders = headers
  return `${server.baseUrl}site/index.html`
}

async function bundle(name, source) {
  const stdin = { contents: source, resolveDir: project }
  await esbuild({ stdin, bundle: true, format: "esm", outfile: join(project, name, "main.js") })
  writeFileSync(join(project, name, "index.html"), createHtml("main.js"))
}

const expectedResult = { draws: true, workers: 1 }

test("the package draws under Vite's dev server", async () => {
  const server = await createServer({
    root: project,
    configFile: false,
    logLevel: "error",
    server: { host: "127.0.0.1", port: 0 },
  })
  onTestFinished(() => server.close())
  await server.listen()
  expect(await getPageResult(server.resolvedUrls.local[0])).toEqual(expectedResult)
})

test("the package draws after a Vite build, which contains no CLI code", async () => {
  await viteBuild({ root: project, configFile: false, logLevel: "error", base: "./", build: { outDir: "vite" } })
  expect(await getPageResult(await serveDirectory("vite"))).toEqual(expectedResult)
  const assets = join(project, "vite/assets")
  expect(
    readdirSync(assets).filter((name) =>
      /node:|commander|sharp"/.test(
        readFileSync(join(assets, name), "utf8")
          .match(/["'`][\w:]+["'`]/g)
          .join(),
      ),
    ),
  ).toEqual([])
})

test("the package draws after a webpack 5 build", async () => {
  const config = {
    mode: "development",
    devtool: false,
    context: project,
    entry: "./app.js",
    output: { path: join(project, "webpack") },
  }
  const { errors, warnings } = (await promisify(webpack)(config)).toJson()
  expect([errors, warnings]).toEqual([[], []])
  writeFileSync(join(project, "webpack/index.html"), createHtml("main.js").replace('type="module" ', ""))
  expect(await getPageResult(await serveDirectory("webpack"))).toEqual(expectedResult)
})

test("the package draws after an esbuild build", async () => {
  await bundle("esbuild", createAppSource())
  expect(await getPageResult(await serveDirectory("esbuild"))).toEqual(expectedResult)
})

test("the package draws through an import map that points to another origin", async () => {
  const cdn = await startTestServer({ theia: installed })
  cdn.commonHeaders = { "access-control-allow-origin": "*" }
  const imports = {
    three: `${cdn.baseUrl}three/build/three.module.js`,
    "three-theia": `${cdn.baseUrl}theia/dist/index.js`,
  }
  cpSync(join(project, "app.js"), join(project, "map/app.js"))
  writeFileSync(
    join(project, "map/index.html"),
    createHtml("app.js", `<script type="importmap">${JSON.stringify({ imports })}</script>`),
  )
  expect(await getPageResult(await serveDirectory("map"))).toEqual(expectedResult)
})

test("the package draws under a strict security policy, with workers from its worker file", async () => {
  const policy = { "content-security-policy": "script-src 'self' 'wasm-unsafe-eval'" }
  await bundle("strict", createAppSource())
  expect(await getPageResult(await serveDirectory("strict", policy), /Content Security Policy/)).toEqual({
    draws: true,
    workers: 0,
  })
  await bundle("strict", createAppSource('decoder: new PageDecoder({ workers: 1, workerUrl: "worker.js" })'))
  cpSync(join(installed, "dist/worker.js"), join(project, "strict/worker.js"))
  expect(await getPageResult(await serveDirectory("strict", policy))).toEqual(expectedResult)
})

test("importing it in Node has no side effects", async () => {
  const script = `await import("three")
    const state = () => JSON.stringify([Reflect.ownKeys(globalThis).map(String), process.getActiveResourcesInfo().filter((name) => /Time|Message/.test(name))])
    const before = state()
    WebAssembly.compile = fetch = () => process.exit(1)
    const { ClusteredMesh } = await import("three-theia")
    console.log(typeof ClusteredMesh, state() === before)`
  expect(await run(process.execPath, ["--input-type=module", "--eval", script], project)).toBe("function true\n")
})

test("publint and attw pass", async () => {
  const bin = (name) => join(root, "node_modules/.bin", name)
  expect(await run(bin("publint"), ["run", tarball, "--strict"])).toMatch(/All good/)
  // The worker is a file to serve, and has nothing to import.
  expect(await run(bin("attw"), [tarball, "--profile", "esm-only", "--exclude-entrypoints", "worker.js"])).toMatch(
    /three-theia/,
  )
})
