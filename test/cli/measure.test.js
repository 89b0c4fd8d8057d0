// `theia inspect --measure`
import { expect, test } from "vitest"
import { encodeBinaryPly } from "../fixtures/mesh-files.ts"
import { buildSample, inspectBuild, runCli } from "./support/cli.js"
import { writeInput } from "./support/glb.js"

const measureBuild = (outputDirectory, source) => inspectBuild(outputDirectory, ["--measure", source])

test("each level is within its declared error", async () => {
  const { input, outputDirectory } = await buildSample({ triangles: 30_000 })
  const { levels, gridStep, measurement } = await measureBuild(outputDirectory, input)
  expect(measurement.honest).toBe(true)
  expect(measurement.levels).toHaveLength(levels.length)
  expect(measurement.levels[0].measured.max).toBeLessThan(gridStep)
  const { measured, declared } = measurement.levels.at(-1)
  expect(measured.max).toBeGreaterThan(declared.max / 10)
})

test("a translated source is measured at the distance of the translation", async () => {
  const { outputDirectory, mesh } = await buildSample({ triangles: 5000 })
  const { input } = writeInput(
    encodeBinaryPly({ ...mesh, positions: mesh.positions.map((value, i) => value + (i % 3 ? 0 : 0.05)) }),
    "a.ply",
  )
  const { measurement } = await measureBuild(outputDirectory, input)
  expect(measurement.honest).toBe(false)
  expect(measurement.levels[0].measured.max).toBeCloseTo(0.05, 2)
  expect(await runCli(["inspect", outputDirectory, "--measure", input])).toContain("Level 0 does not match this source")
})
