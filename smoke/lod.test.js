// The output of `theia lod`, in third-party viewers.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { build } from "esbuild"
import { expect, test } from "vitest"
import { root } from "../scripts/lib/shell.ts"
import { writeInput } from "../test/cli/support/glb.js"
import { runLod, splitIntoQuadrants } from "../test/cli/support/lod.js"
import { encodeBinaryPly } from "../test/fixtures/mesh-files.ts"
import { createSampleMesh } from "../test/fixtures/sample.ts"
import { openPage } from "./support/browser.js"
import { startTestServer } from "./support/test-server.js"

/** Off center, so that a bounding volume with swapped axes would miss it. */
const center = [5, 20, -40]

async function openViewers(cut = (mesh) => [mesh]) {
  const mesh = createSampleMesh({ triangles: 20_000 })
  mesh.positions = mesh.positions.map((value, i) => value + center[i % 3])
  const inputs = cut(mesh).map((part) => writeInput(encodeBinaryPly(part), "größe.ply").input)
  const { tiles, outputDirectory: directory } = await runLod(inputs, [
    "--screen-height",
    "180",
    "--screen-error",
    "0.05",
  ])
  const { outputFiles } = await build({
    entryPoints: [join(root, "smoke/support/page/lod-viewers.js")],
    bundle: true,
    format: "esm",
    write: false,
  })
  writeFileSync(join(directory, "viewers.js"), outputFiles[0].contents)
  const { page, allowMessages } = await openPage((await startTestServer({ lod: directory })).baseUrl)
  allowMessages(/versions at 1.1 or higher have limited support/)
  return { tiles, viewers: await page.evaluateHandle('import("/lod/viewers.js")') }
}

test("the tileset loads in 3d-tiles-renderer, and refines as the camera approaches", async () => {
  const { tiles, viewers } = await openViewers((mesh) => splitIntoQuadrants(mesh, center[0], center[2]))
  const total = (level) => tiles.reduce((sum, { levels }) => sum + levels[level].triangles, 0)
  const far = 1.5 * Math.max(...tiles.map(({ levels }) => levels[3].adequateFrom))
  const views = await viewers.evaluate(
    ({ renderTileset }, args) => renderTileset(...args),
    ["/lod/tileset.json", center, [far, 8]],
  )
  expect(views.map(({ triangles }) => triangles)).toEqual([total(3), total(0)])
  expect(views[1].covered).toBeGreaterThan(0.1)
})

test("THREE.LOD shows each level at its distance, at the same position", async () => {
  const { tiles, viewers } = await openViewers()
  const levels = tiles[0].levels.map(({ file, adequateFrom, triangles }) => ({
    url: `/lod/${file}`,
    adequateFrom,
    triangles,
  }))
  const views = await viewers.evaluate(({ renderLodLevels }, args) => renderLodLevels(...args), [levels, center])
  expect(views.map(({ triangles }) => triangles)).toEqual(levels.map(({ triangles }) => triangles))
  expect(views[0].covered).toBeGreaterThan(0.1)
  for (const { covered } of views) expect(Math.abs(covered / views[0].covered - 1)).toBeLessThan(0.1)
})
