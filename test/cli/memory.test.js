import { mkdirSync, readdirSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { writeSample } from "../fixtures/sample.ts"
import { buildWithReport, FIXED_RSS_ENV, tryCli } from "./support/cli.js"
import { createTempDirectory, hashDirectory } from "./support/files.js"

test("at the minimum --memory that it reports, a build spills to --temp and writes the same files", async () => {
  const directory = createTempDirectory()
  const [input, inMemoryOutput, spilledOutput, tempDirectory] = ["knot.glb", "in-core", "spilled", "temp"].map((name) =>
    join(directory, name),
  )
  await writeSample(input, { triangles: 300_000, uvs: true })
  mkdirSync(tempDirectory)
  const { stderr } = await tryCli(["build", input, spilledOutput, "--memory", "1M"], FIXED_RSS_ENV)
  const [, minMemory] = /needs at least (\d+M) of memory/.exec(stderr)

  expect((await buildWithReport([input], inMemoryOutput)).spilledBytes).toBe(0)
  const { spilledBytes } = await buildWithReport(
    [input],
    spilledOutput,
    ["--memory", minMemory, "--temp", tempDirectory],
    FIXED_RSS_ENV,
  )
  expect(spilledBytes).toBeGreaterThan(0)
  expect(hashDirectory(spilledOutput)).toEqual(hashDirectory(inMemoryOutput))
  expect(readdirSync(tempDirectory)).toEqual([])
})
