// Behavior that is common to the commands.
import { cpSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { ProgressIndicator } from "../../cli/support/progress.ts"
import { buildSample, inspectBuild, runCli, startCli, tryCli, waitForPreviewUrl } from "./support/cli.js"
import { writeInput, writeTetrahedron } from "./support/glb.js"

test("every command has help, and suggests the correct spelling of a misspelled flag", async () => {
  const [, commandList] = (await runCli(["--help"])).split("Commands:")
  const commands = commandList.match(/(?<=^ {2})\w+/gm).filter((name) => name !== "help")
  expect(commands).toEqual(expect.arrayContaining(["build", "inspect", "preview", "normalise"]))
  for (const command of commands) {
    const [flag] = (await runCli([command, "--help"])).match(/--[a-z-]+/)
    const { status, stderr } = await tryCli([command, "a", "b", `${flag}x`])
    expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining(`Did you mean ${flag}?`) })
  }
  expect((await tryCli(["biuld"])).stderr).toContain("Did you mean build?")
})

test("--quiet prints nothing, and --json prints one object", async () => {
  const { input, outputDirectory } = writeTetrahedron()
  expect(await tryCli(["build", input, outputDirectory, "--quiet"])).toEqual({ status: 0, stdout: "", stderr: "" })
  expect(JSON.parse(await runCli(["build", input, outputDirectory, "--force", "--json"]))).toMatchObject({
    triangles: 4,
  })
})

const SURVEY_TRIANGLE_OBJ = "v 500000 5400000 0\nv 500000.01 5400000 0\nv 500000 5400000.01 0\nf 1 2 3\n"
const OUTLIER_OBJ = `${SURVEY_TRIANGLE_OBJ}v 0 0 0\nv 0 9000 0\nf 1 4 5\n`

test("an outlier that would make the default grid too coarse for the model is rejected", async () => {
  const { input, outputDirectory } = writeInput(OUTLIER_OBJ, "a.obj")
  expect(await tryCli(["build", input, outputDirectory])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("Remove any outliers"),
  })
})

test.each([2, 3, 4])(
  "a seam at 1/%i of the width is welded, although its two sides differ by rounding noise",
  async (width) => {
    const createQuad = (left, right) => `v ${left} 0 0\nv ${right} 0 0\nv ${right} 1 0\nv ${left} 1 0\nf -4 -3 -2 -1\n`
    const { input, outputDirectory } = writeInput(createQuad(0, 1 - 1e-9) + createQuad(1 + 1e-9, width), "a.obj")
    await runCli(["build", input, outputDirectory])
    expect((await inspectBuild(outputDirectory)).scan.openEdges).toBe(6)
  },
)

test.each([
  [OUTLIER_OBJ, ["--position-bits", "24"], "50% of the triangles were dropped"],
  [SURVEY_TRIANGLE_OBJ, ["--format", "4"], "format 4 has no origin"],
])("a build warns of lost detail even with --quiet (%#)", async (content, flags, expectedMessage) => {
  const { input, outputDirectory } = writeInput(content, "a.obj")
  const result = await tryCli(["build", input, outputDirectory, "--quiet", ...flags])
  expect(result).toEqual({ status: 0, stdout: "", stderr: expect.stringContaining(`Warning: ${expectedMessage}`) })
})

test("a rebuild warns about secondary manifests whose files it has deleted", async () => {
  const { input, outputDirectory } = writeTetrahedron()
  await runCli(["build", input, outputDirectory])
  cpSync(join(outputDirectory, "manifest.json"), join(outputDirectory, "west.json"))
  writeFileSync(join(outputDirectory, "notes.json"), "null")
  const rebuild = async (...flags) =>
    (await tryCli(["build", input, outputDirectory, "--force", "--quiet", ...flags])).stderr
  expect(await rebuild()).toBe("")
  expect(await rebuild("--position-bits", "8")).toMatch(
    /^Warning: west.json refers to files that no longer exist[^\n]*\n$/,
  )
})

test("zero is rejected, rather than selecting an option's default", async () => {
  const { input, outputDirectory } = writeTetrahedron()
  expect((await tryCli(["build", input, outputDirectory, "--position-bits", "0"])).stderr).toContain(
    "greater than zero",
  )
})

test("on a terminal, progress is one line, with a time estimate after two seconds", () => {
  const writtenTexts = []
  const progress = new ProgressIndicator("Building", { isTTY: true, write: (content) => writtenTexts.push(content) })
  progress.update(0, 1)
  progress.update(1, 2)
  progress.update(10, 21)
  progress.update(90, 181)
  progress[Symbol.dispose]()
  const lines = ["Building 0%", "Building 1%", "Building 10%, about 3 min left", "Building 90%, about 20 s left", ""]
  expect(writtenTexts).toEqual(lines.map((line) => `\r${line}\x1b[K`))
})

test("preview passes --error and --slots to the viewer", async () => {
  const { outputDirectory } = await buildSample({ triangles: 500 })
  const url = await waitForPreviewUrl(
    startCli(["preview", outputDirectory, "--no-open", "--error", "0.5", "--slots", "64"]),
  )
  expect(new URL(url).search).toBe("?error=0.5&slots=64")
  expect((await fetch(url)).status).toBe(200)
})
