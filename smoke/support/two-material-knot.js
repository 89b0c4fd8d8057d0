// Builds the knot with one red half and one blue half.
import { NodeIO } from "@gltf-transform/core"
import { writeSample } from "../../test/fixtures/sample.ts"
import { buildModel } from "./models.js"

async function write(path) {
  await writeSample(path, { triangles: 8000 })
  const document = await new NodeIO().read(path)
  const [mesh] = document.getRoot().listMeshes()
  const [red] = mesh.listPrimitives()
  const [blue, indices] = [red.clone(), red.getIndices().getArray()]
  const half = 3 * Math.floor(indices.length / 6)
  const setMaterial = (primitive, color, part) =>
    primitive
      .setMaterial(document.createMaterial().setBaseColorFactor(color).setMetallicFactor(0))
      .setIndices(primitive.getIndices().clone().setArray(part))
  setMaterial(red, [1, 0, 0, 1], indices.slice(0, half))
  mesh.addPrimitive(setMaterial(blue, [0, 0, 1, 1], indices.slice(half)))
  await new NodeIO().write(path, document)
}

export const buildTwoMaterialKnot = () => buildModel("red-and-blue", write)
