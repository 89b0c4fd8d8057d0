import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect, onTestFinished, test } from "vitest"
import { writeIslands } from "../../smoke/support/islands.js"
import { buildSample, CLI_PATH, createNativeToolEnv, runCli, startCli, tryCli } from "./support/cli.js"
import { createTempDirectory, hashDirectory } from "./support/files.js"
import { writeTetrahedron } from "./support/glb.js"

/** Builds the tetrahedron in `outputDirectory`, and returns the hashes of that build and of one of `input`. */
async function prepareReplacement() {
  const { input: oldInput, outputDirectory } = writeTetrahedron()
  await runCli(["build", oldInput, outputDirectory])
  const { input, outputDirectory: referenceDirectory } = await buildSample({ triangles: 5000 })
  return {
    input,
    outputDirectory,
    oldBuild: hashDirectory(outputDirectory),
    newBuild: hashDirectory(referenceDirectory),
  }
}

/** Starts a build that writes all of its binary files and then hangs. */
async function startHangingBuild(input, outputDirectory, flags = []) {
  const env = createNativeToolEnv(
    `"$tool" | grep --line-buffered -v '"type":"progress"'; echo '{"type":"progress","percent":99}'; exec sleep 600`,
  )
  const build = startCli(["build", input, outputDirectory, "--force", ...flags], env)
  onTestFinished(() => build.signalGroup("SIGKILL"))
  await expect.poll(() => build.output.stderr).toContain("99%")
  return build
}

async function expectFailureWithoutChanges(args, outputDirectory, expectedMessage, env) {
  const before = hashDirectory(outputDirectory)
  expect(await tryCli(["build", ...args], env)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(expectedMessage),
  })
  expect(hashDirectory(outputDirectory)).toEqual(before)
}

test("a directory that is not empty is rejected without --force", async () => {
  const outputDirectory = createTempDirectory()
  fs.writeFileSync(join(outputDirectory, ".hidden"), "mine")
  await expectFailureWithoutChanges([writeTetrahedron().input, outputDirectory], outputDirectory, "--force")
})

test("a file is rejected as the output directory", async () => {
  const { directory, input } = writeTetrahedron()
  await expectFailureWithoutChanges([input, input, "--force"], directory, "is not a directory")
})

describe("--force", () => {
  test("replaces only the old build, and keeps an input inside the directory", async () => {
    const { input, outputDirectory, oldBuild, newBuild } = await prepareReplacement()
    fs.copyFileSync(input, join(outputDirectory, "scan.glb"))
    fs.mkdirSync(join(outputDirectory, "theia-1111111111111111.bin"))
    fs.symlinkSync("scan.glb", join(outputDirectory, "theia-2222222222222222.bin"))
    const names = ["theia-notes.bin", "theia-0123456789ABCDEF.bin", "theia-1111111111111111.bin/manifest.json"]
    for (const name of names) fs.writeFileSync(join(outputDirectory, name), name)
    const userFiles = Object.fromEntries(
      Object.entries(hashDirectory(outputDirectory)).filter(([name]) => !(name in oldBuild)),
    )

    await runCli(["build", join(outputDirectory, "scan.glb"), outputDirectory, "--force"])
    expect(hashDirectory(outputDirectory)).toEqual({ ...userFiles, ...newBuild })
  })

  test("with the same mesh keeps the files that both builds share, and repairs a corrupt one", async () => {
    const { input, outputDirectory } = await buildSample({ triangles: 5000 })
    const intactBuild = hashDirectory(outputDirectory)
    fs.truncateSync(join(outputDirectory, Object.keys(intactBuild).at(-1)), 1)
    await runCli(["build", input, outputDirectory, "--force"])
    expect(hashDirectory(outputDirectory)).toEqual(intactBuild)
  })

  test("does not replace another program's manifest.json", async () => {
    const outputDirectory = createTempDirectory()
    fs.writeFileSync(join(outputDirectory, "manifest.json"), '{"name":"My site","icons":[]}')
    await expectFailureWithoutChanges(
      [writeTetrahedron().input, outputDirectory, "--force"],
      outputDirectory,
      "will not be replaced",
    )
  })

  test("does not delete an input that is named like a file of a build", async () => {
    const { input, outputDirectory } = await prepareReplacement()
    const conflictingInput = join(outputDirectory, "theia-0123456789abcdef.bin")
    fs.copyFileSync(input, conflictingInput)
    await expectFailureWithoutChanges([conflictingInput, outputDirectory, "--force"], outputDirectory, "Rename it")
  })
})

describe("the old build stays intact, and no other files remain,", () => {
  test.each([
    ["when the disk is full", "trap '' XFSZ; ulimit -f 1; exec \"$tool\"", "cannot write"],
    ["when memory runs out", '"$tool"; ulimit -c 0; kill -ABRT $$', "ran out of memory"],
    ["when the system kills the builder", '"$tool"; kill -KILL $$', "lack of memory"],
  ])("%s", async (_, script, expectedMessage) => {
    const { input, outputDirectory } = await prepareReplacement()
    await expectFailureWithoutChanges(
      [input, outputDirectory, "--force"],
      outputDirectory,
      expectedMessage,
      createNativeToolEnv(script),
    )
  })

  test("when a new file cannot be renamed", async () => {
    const { input, outputDirectory, newBuild } = await prepareReplacement()
    fs.mkdirSync(join(outputDirectory, Object.keys(newBuild).at(-1)))
    await expectFailureWithoutChanges(
      [input, outputDirectory, "--force"],
      outputDirectory,
      ".bin: expected a file, got a directory",
    )
  })

  test.each([
    ["on Ctrl-C", (build) => build.signalGroup("SIGINT"), 130],
    ["on SIGTERM to the CLI process alone", (build) => build.child.kill("SIGTERM"), 143],
  ])("%s", async (_, interrupt, status) => {
    const { input, outputDirectory, oldBuild } = await prepareReplacement()
    const build = await startHangingBuild(input, outputDirectory)
    interrupt(build)
    expect(await build.exited).toMatchObject({ status })
    expect(hashDirectory(outputDirectory)).toEqual(oldBuild)
  })
})

test("a running build blocks a second one, and after it is killed the next one removes its files", async () => {
  const { input, outputDirectory, oldBuild, newBuild } = await prepareReplacement()
  const build = await startHangingBuild(input, outputDirectory)
  await expectFailureWithoutChanges([input, outputDirectory, "--force"], outputDirectory, "another build is writing")

  build.signalGroup("SIGKILL")
  await build.exited
  expect(hashDirectory(outputDirectory)).toMatchObject(oldBuild)
  await runCli(["build", input, outputDirectory, "--force"])
  expect(hashDirectory(outputDirectory)).toEqual(newBuild)
})

test("a killed build's staged files are not committed by a later build with the same process id", async () => {
  const { input, outputDirectory, newBuild } = await prepareReplacement()
  const script =
    'left="$0/.theia-staging-$$-abcdef"; mkdir "$left"; touch "$left/theia-0123456789abcdef.bin"; exec "$@"'
  const command = [process.execPath, CLI_PATH, "build", input, outputDirectory, "--force"]
  expect(spawnSync("sh", ["-c", script, outputDirectory, ...command]).status).toBe(0)
  expect(hashDirectory(outputDirectory)).toEqual(newBuild)
})

describe("a directory that cannot be created is reported with the cause", () => {
  const listCommands = (input, outputDirectory) => [
    ["build", input, outputDirectory],
    ["lod", input, outputDirectory],
    ["preview", input, "--export", outputDirectory],
  ]

  test("under a file", async () => {
    const { input } = writeTetrahedron()
    for (const args of listCommands(input, join(input, "out")))
      expect((await tryCli(args)).stderr).toMatch(/model\.glb\/out\S*: a component of this path is a file/)
  })

  test.runIf(fs.existsSync("/proc/self"))("under /proc", async () => {
    for (const args of listCommands(writeTetrahedron().input, "/proc/theia/out"))
      expect((await tryCli(args)).stderr).toContain("cannot create the directory /proc/theia")
  })
})

test("the next build removes a killed build's files in --temp, but not a running build's", async () => {
  const tempDirectory = createTempDirectory()
  const texturedInput = join(createTempDirectory(), "a.glb")
  await writeIslands(texturedInput, { images: 4 })
  const buildAnother = () => runCli(["build", writeTetrahedron().input, createTempDirectory(), "--temp", tempDirectory])
  const build = await startHangingBuild(texturedInput, createTempDirectory(), ["--temp", tempDirectory])
  await buildAnother()
  expect(fs.readdirSync(tempDirectory)).toHaveLength(1)

  build.signalGroup("SIGKILL")
  await build.exited
  await buildAnother()
  expect(fs.readdirSync(tempDirectory)).toEqual([])
})

const runInPidNamespace = (...command) => spawnSync("unshare", ["--pid", "--fork", "--mount-proc", ...command]).status

test.runIf(runInPidNamespace("true") === 0)(
  "a build in another PID namespace keeps the --temp files of a build that it cannot see",
  async () => {
    const tempDirectory = createTempDirectory()
    const texturedInput = join(createTempDirectory(), "a.glb")
    await writeIslands(texturedInput, { images: 4 })
    await startHangingBuild(texturedInput, createTempDirectory(), ["--temp", tempDirectory])
    const { input, outputDirectory } = writeTetrahedron()
    expect(
      runInPidNamespace(process.execPath, CLI_PATH, "build", input, outputDirectory, "--temp", tempDirectory),
    ).toBe(0)
    expect(fs.readdirSync(tempDirectory)).toHaveLength(1)
  },
)
