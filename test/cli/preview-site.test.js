import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { readManifest } from "../../cli/support/build-directory.ts"
import { buildSample, expectCliFailure, runCli } from "./support/cli.js"
import { createTempDirectory, hashDirectory } from "./support/files.js"

test("a site has the page, the viewer and only the build's own files, from a build or from its mesh", async () => {
  const { input, outputDirectory } = await buildSample({ triangles: 2000 })
  const buildHashes = hashDirectory(outputDirectory)
  writeFileSync(join(outputDirectory, "notes.txt"), "private")
  for (const source of [outputDirectory, join(outputDirectory, "manifest.json"), input]) {
    const site = join(createTempDirectory(), "new", "site")
    await runCli(["preview", source, "--export", site])
    expect(readdirSync(site).sort()).toEqual(["index.html", "model", "viewer.js"])
    expect(hashDirectory(join(site, "model"))).toEqual(buildHashes)
  }
})

test("--force replaces an earlier export, even from its own model, and keeps other files", async () => {
  const first = await buildSample({ triangles: 2000 })
  const second = await buildSample({ triangles: 3000 })
  const site = createTempDirectory()
  await runCli(["preview", first.outputDirectory, "--export", site])
  writeFileSync(join(site, "CNAME"), "mine")
  await expectCliFailure(["preview", second.outputDirectory, "--export", site], "--force")
  for (const source of [second.outputDirectory, join(site, "model")]) {
    await runCli(["preview", source, "--export", site, "--force"])
    expect(hashDirectory(join(site, "model"))).toEqual(hashDirectory(second.outputDirectory))
  }
  expect(existsSync(join(site, "CNAME"))).toBe(true)
})

test("a format 4 build is exported unchanged, even over itself", async () => {
  const legacyDirectory = join(createTempDirectory(), "old")
  const site = createTempDirectory()
  await runCli(["repack", (await buildSample({ triangles: 2000 })).outputDirectory, legacyDirectory, "--format", "4"])
  for (const source of [legacyDirectory, join(site, "model")]) {
    await runCli(["preview", source, "--export", site, "--force"])
    expect(hashDirectory(join(site, "model"))).toEqual(hashDirectory(legacyDirectory))
  }
})

test("a rejected export changes nothing", async () => {
  const { input, outputDirectory } = await buildSample({ triangles: 2000 })
  const directory = createTempDirectory()
  const site = join(directory, "site")
  async function expectExportFailure(args, expectedMessage) {
    const before = hashDirectory(directory)
    await expectCliFailure(["preview", ...args, "--export", site, "--force"], expectedMessage)
    expect(hashDirectory(directory)).toEqual(before)
  }
  await expectExportFailure([join(directory, "absent.ply")], "absent.ply")
  await expectExportFailure([outputDirectory, input], "one build, or only mesh files")
  await expectExportFailure([outputDirectory, "--up", "z"], "already built")
  for (const name of ["viewer.js", "index.html"]) {
    mkdirSync(site, { recursive: true })
    writeFileSync(join(site, name), "mine")
    await expectExportFailure([outputDirectory], `${name} was not written by Theia`)
  }
  rmSync(site, { recursive: true })
  const { head } = readManifest(outputDirectory)
  rmSync(join(outputDirectory, head))
  await expectExportFailure([outputDirectory], `${head} is missing`)
})
