// Models for the browser, each built once in a run. A model is a directory with `source.glb` and its build in `built/`.
import { existsSync, mkdtempSync, writeFileSync } from "node:fs"
import { rename } from "node:fs/promises"
import { join } from "node:path"
import { NodeIO } from "@gltf-transform/core"
import { IcosahedronGeometry, Vector3 } from "three"
import { mergeVertices } from "three/addons/utils/BufferGeometryUtils.js"
import { expect, inject } from "vitest"
import { runCli } from "../../test/cli/support/cli.js"
import { writeSample } from "../../test/fixtures/sample.ts"

/** Resolves to the model's directory. `write(path)` writes the source, and `name` must identify both it and `flags`. */
export async function buildModel(name, write, flags = [], sourceName = "source.glb") {
  const directory = join(inject("modelDirectory"), name)
  if (!existsSync(directory)) {
    // Another test file may be building the same model concurrently.
    const tempDirectory = mkdtempSync(`${directory}-`)
    await write(join(tempDirectory, sourceName))
    await runCli(["build", join(tempDirectory, sourceName), join(tempDirectory, "built"), ...flags])
    await rename(tempDirectory, directory).catch((error) => expect(error.code).toMatch(/ENOTEMPTY|EEXIST/))
  }
  return directory
}

/** Builds the generated knot, closed and with UVs. Small clusters and groups give it as many pages as a much larger mesh. */
export function buildKnot(triangles = 60_000) {
  const write = (path) => writeSample(path, { triangles, uvs: true })
  return buildModel(`knot-${triangles}`, write, ["--max-tris", "32", "--group", "6"])
}

/** Builds a closed, bumpy sphere with a radius of about 2.5 from an OBJ file. */
export function buildBoulder() {
  const write = (path) => {
    const { index, attributes } = mergeVertices(
      new IcosahedronGeometry(2.5, 80).deleteAttribute("normal").deleteAttribute("uv"),
    )
    const lines = []
    for (let v = 0, point = new Vector3(); v < attributes.position.count; v++) {
      const { x, y, z } = point.fromBufferAttribute(attributes.position, v)
      lines.push(
        `v ${point
          .multiplyScalar(1 + 0.01 * Math.sin(17 * x) * Math.sin(19 * y) * Math.sin(23 * z))
          .toArray()
          .join(" ")}`,
      )
    }
    for (let i = 0; i < index.count; i += 3) lines.push(`f ${[0, 1, 2].map((k) => index.getX(i + k) + 1).join(" ")}`)
    writeFileSync(path, lines.join("\n"))
  }
  return buildModel("boulder", write, ["--max-tris", "64", "--group", "8"], "source.obj")
}

/** Builds the knot with an orange material. */
export function buildColoredKnot() {
  return buildModel("painted", async (path) => {
    await writeSample(path, { triangles: 30_000 })
    const document = await new NodeIO().read(path)
    const [primitive] = document.getRoot().listMeshes()[0].listPrimitives()
    primitive.setMaterial(document.createMaterial().setBaseColorFactor([1, 0.5, 0, 1]))
    await new NodeIO().write(path, document)
  })
}
