// The package as its users get it: installed into an empty project.
import { execFile } from "node:child_process"
import { cpSync, existsSync, globSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { promisify } from "node:util"
import { gzipSync } from "node:zlib"
import { expect, test } from "vitest"
import { findProgram, root } from "../scripts/lib/shell.ts"
import { startProcess, waitForPreviewUrl } from "../test/cli/support/cli.js"
import { createTempDirectory } from "../test/cli/support/files.js"
import { encodeBinaryPly } from "../test/fixtures/mesh-files.ts"
import { createSampleMesh, writeSample } from "../test/fixtures/sample.ts"
import { openPage } from "./support/browser.js"
import { startTestServer } from "./support/test-server.js"
import { findViewer } from "./support/viewer.js"

/** This omits the variables of `npm test`, which would point a nested npm at the checkout. */
const userEnv = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_ENV$)/.test(name)))

async function run(cwd, program, args, env = userEnv) {
  return (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout
}

/** Resolves to the tarball's path. */
async function pack() {
  const destination = createTempDirectory()
  const name = await run(root, "npm", ["pack", "--silent", "--ignore-scripts", "--pack-destination", destination])
  return join(destination, name.trim())
}

/** Without `skipLibCheck`, so the package's own declarations are checked too. */
function typecheck(project, file) {
  return run(project, join(root, "node_modules/.bin/tsc"), ["--strict", "--noEmit", "--module", "nodenext", file])
}

async function install(packages, env) {
  const project = createTempDirectory()
  writeFileSync(join(project, "package.json"), '{ "type": "module" }')
  await run(project, "npm", ["install", "--prefer-offline", "--no-audit", ...packages], env)
  return { project, installed: join(project, "node_modules/three-theia") }
}

/** Returns the environment of a machine that has only Node.js. */
function createEnvWithoutToolchain() {
  const directory = createTempDirectory()
  for (const name of ["node", "npm", "npx", "sh"]) symlinkSync(findProgram(name), join(directory, name))
  return { ...userEnv, PATH: directory, THEIA_CACHE: directory }
}

/** Copies the working tree, with uncommitted changes, into a new repository, and resolves to its URL. */
async function snapshotRepository() {
  const directory = createTempDirectory()
  const files = await run(root, "git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"])
  for (const file of files.split("\0"))
    if (file && existsSync(join(root, file))) cpSync(join(root, file), join(directory, file))
  await run(directory, "git", ["init"])
  await run(directory, "git", ["add", "."])
  const settings = ["user.name=Test", "user.email=test@example.test", "commit.gpgsign=false"].flatMap((s) => ["-c", s])
  await run(directory, "git", [...settings, "commit", "--no-verify", "--message", "Snapshot"])
  return `git+${pathToFileURL(directory)}`
}

/** This is text, because Vitest rewrites `import` in functions. It resolves once the mesh has refined. */
const drawUntilRefined = `(async () => {
  const { PerspectiveCamera, Scene, WebGLRenderer } = await import("three")
  const { ClusteredMesh } = await import("three-theia")
  const [renderer, camera] = [new WebGLRenderer(), new PerspectiveCamera(50, 2)]
  const mesh = await ClusteredMesh.load("/built", { pixelError: 0.25 })
  const scene = new Scene().add(mesh)
  camera.position.z = 9
  while (renderer.info.render.triangles < 1000) {
    await new Promise(requestAnimationFrame)
    mesh.update(camera, renderer)
    renderer.render(scene, camera)
  }
  return mesh.stats.totalTriangles
})()`

async function expectToBuildAndDraw({ project, installed }, env) {
  const { indices } = await writeSample(join(project, "scan.glb"), { triangles: 5000 })
  await run(project, "npx", ["--no", "theia", "build", "scan.glb", "out/dir"], env)
  const directories = { theia: installed, three: join(project, "node_modules/three"), built: join(project, "out/dir") }
  const { page } = await openPage((await startTestServer(directories)).baseUrl)
  expect(await page.evaluate(drawUntilRefined)).toBe(indices.length / 3)
}

const timeout = 600_000

test("the tarball installs, builds and draws with no toolchain and the oldest three.js", { timeout }, async () => {
  const env = createEnvWithoutToolchain()
  const { project, installed } = await install([await pack(), "three@0.159", "@types/three@0.159"], env)
  await expectToBuildAndDraw({ project, installed }, env)

  const preview = startProcess("npx", ["--no", "--", "theia", "preview", "out/dir", "--no-open"], { cwd: project, env })
  expect((await fetch(`${await waitForPreviewUrl(preview)}viewer.js`, { method: "HEAD" })).status).toBe(200)

  writeFileSync(
    join(project, "use.ts"),
    `import { ClusteredMesh } from "three-theia"
    const mesh: import("three").Mesh = await ClusteredMesh.load("/built", { pixelError: 1.5 })
    // @ts-expect-error: the types are real ones, not "any"
    await ClusteredMesh.load("/built", { pixelError: mesh.name })`,
  )
  await typecheck(project, "use.ts")

  if (process.platform === "linux") {
    const libraries = await run(project, "ldd", [join(installed, `dist/native/linux-${process.arch}/theia`)])
    const paths = Array.from(libraries.matchAll(/=> (.*) \(0x/g), ([, path]) => path)
    expect(paths.filter((path) => !/^(\/usr)?\/lib/.test(path) && !path.startsWith(realpathSync(installed)))).toEqual(
      [],
    )
  }
})

test("an install from a git URL compiles the package, and then builds and draws", { timeout }, async () => {
  await expectToBuildAndDraw(await install([await snapshotRepository()]))
})

/** Returns the specifiers of the static imports in a minified file of dist/. */
function listStaticImports(fileName) {
  const source = readFileSync(join(root, "dist", fileName), "utf8")
  return [...new Set(Array.from(source.matchAll(/\b(?:from|import)"([^"]*)"/g), ([, specifier]) => specifier))]
}

test("an untextured build loads only dist/index.js, which imports only three.js and is under 64 KB gzipped", () => {
  expect(listStaticImports("index.js")).toEqual(["three"])
  expect(gzipSync(readFileSync(join(root, "dist/index.js"))).length).toBeLessThan(64_000)
})

test("every other chunk of dist/ imports only index.js and three.js, so it loads in one round trip", () => {
  const specifiers = globSync("*.js", { cwd: join(root, "dist") }).flatMap(listStaticImports)
  expect(specifiers.filter((specifier) => !/^(three(\/|$)|\.\/index\.js$)/.test(specifier))).toEqual([])
})

const readme = readFileSync(join(root, "README.md"), "utf8")

/** Returns the README's code blocks in `language`. */
const listCodeBlocks = (language) =>
  Array.from(readme.matchAll(new RegExp(`^\`{3}${language}\n([^\`]*)`, "gm")), ([, code]) => code)

test("the README's commands run as they are written, and its code compiles and loads the build", {
  timeout,
}, async () => {
  const [installing, ...commands] = listCodeBlocks("sh")[0].trim().split("\n")
  const [npm, verb, ...packages] = installing.split(" ")
  expect([npm, verb]).toEqual(["npm", "install"])
  const [tarball, env] = [await pack(), createEnvWithoutToolchain()]
  const named = packages.map((name) => (name === "three-theia" ? tarball : name))
  const { project, installed } = await install([...named, "@types/three"], env)
  writeFileSync(join(project, "scan.ply"), encodeBinaryPly(createSampleMesh({ triangles: 5000 })))
  for (const command of commands) {
    if (!command.includes(" preview ")) await run(project, "sh", ["-c", command], env)
    else {
      const baseUrl = await waitForPreviewUrl(startProcess("sh", ["-c", `${command} --no-open`], { cwd: project, env }))
      const viewer = await findViewer((await openPage(baseUrl)).page)
      expect((await viewer.measureFrame()).covered).toBeGreaterThan(0.1)
    }
  }

  const programs = listCodeBlocks("js").map(
    (code) => `import { Scene } from "three"\nexport const scene = new Scene()\n${code}`,
  )
  const element = 'import "three-theia/viewer"\ndocument.createElement("theia-viewer").mesh?.stats.drawnTriangles'
  for (const [i, code] of [...programs, element].entries()) {
    writeFileSync(join(project, `use-${i}.ts`), code)
    await typecheck(project, `use-${i}.ts`)
  }
  writeFileSync(join(project, "readme.js"), programs[0])
  const directories = { project, theia: installed, three: join(project, "node_modules/three") }
  const { page } = await openPage(
    (await startTestServer({ ...directories, statue: join(project, "public/statue") })).baseUrl,
  )
  const added = 'import("/project/readme.js").then(({ scene }) => scene.children[0].stats.totalTriangles)'
  expect(await page.evaluate(added)).toBeGreaterThan(4000)
})

test("the README names only scripts that exist", () => {
  const { scripts } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"))
  const named = Array.from(readme.matchAll(/^npm (?:run )?(?!install|run)(\w+)/gm), ([, name]) => name)
  expect(named).toContain("start")
  expect(Object.keys(scripts)).toEqual(expect.arrayContaining(named))
})
