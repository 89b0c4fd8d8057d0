// Inputs that are damaged but usable: they build, with a warning.
import { expect, test } from "vitest"
import { expectCliFailure, tryCli } from "./support/cli.js"
import { writeInput } from "./support/glb.js"

const SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"

async function buildObj(text) {
  const { input, outputDirectory } = writeInput(text, "model.obj")
  return tryCli(["build", input, outputDirectory, "--quiet"])
}

test("an OBJ file with no final newline and unused last vertices is reported as truncated", async () => {
  expect(await buildObj(`${SQUARE}f 1 2 3`)).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/Warning: .*model\.obj looks truncated/),
  })
})

test.each(["-100000", "1e38", "nan"])("the outlier UV %s is repaired and counted", async (value) => {
  expect(await buildObj(`${SQUARE}vt 0 0\nvt 1 0\nvt 1 1\nvt 0 ${value}\nf 1/1 2/2 3/3 4/4\n`)).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/Warning: .*UV.*: 1\n/),
  })
})

test("UVs that are out of range at most vertices fail the build", async () => {
  const text = `${SQUARE}vt 0 0\nvt 4e4 0\nvt 4e4 4e4\nvt 0 4e4\nf 1/1 2/2 3/3 4/4\n`
  const { input, outputDirectory } = writeInput(text, "model.obj")
  await expectCliFailure(["build", input, outputDirectory], "3 of 4 vertices")
})
