// Writes the alternatives that a user would compare with: the entire mesh as one compressed GLB file.
import { readFile } from "node:fs/promises"
import { join } from "node:path"
import { NodeIO } from "@gltf-transform/core"
import { KHRDracoMeshCompression } from "@gltf-transform/extensions"
import draco from "draco3dgltf"
import { MeshBasicMaterial } from "three"
import { runDependency } from "../scripts/lib/shell.ts"
import { writeGlb } from "../test/fixtures/sample.ts"

/** Writes a build's finest level as an uncompressed GLB, so that peers get the same triangles for any input format. */
export async function writePlainGlb(buildDirectory: string, path: string): Promise<void> {
  const { ClusteredMesh } = await import(new URL("../dist/index.js", import.meta.url).href)
  const fetch = async (file: string) => new Response(await readFile(file))
  // The library warns that this `fetch` ignores the Range header.
  const { warn } = console
  console.warn = () => {}
  const mesh = await ClusteredMesh.load(buildDirectory, {
    fetch,
    material: new MeshBasicMaterial(),
    memoryBudget: 2 ** 31,
  })
  const { index, attributes } = await mesh.toGeometry({ error: 0 })
  mesh.dispose()
  console.warn = warn

  const { position, normal, uv, color } = attributes
  await writeGlb(path, {
    indices: index.array,
    positions: position.array,
    normals: normal?.array,
    uvs: uv?.array,
    colors: color?.array,
  })
}

/** Quantizes positions to 16 bits. */
export function writeGltfpackGlb(plainPath: string, path: string): void {
  runDependency("gltfpack", ["-i", plainPath, "-o", path, "-cc", "-kv", "-vp", "16"])
}

/** Quantizes positions to 16 bits. */
export async function writeDracoGlb(plainPath: string, path: string): Promise<void> {
  const io = new NodeIO().registerExtensions([KHRDracoMeshCompression])
  io.registerDependencies({ "draco3d.encoder": await draco.createEncoderModule() })
  const document = await io.read(plainPath)
  const options = { quantizationBits: { POSITION: 16 } }
  document.createExtension(KHRDracoMeshCompression).setRequired(true).setEncoderOptions(options)
  await io.write(path, document)
}

/** Compresses `plain.glb` in `directory`, and resolves to each peer's file name. */
export async function writePeerFiles(directory: string): Promise<Record<string, string>> {
  const plainPath = join(directory, "plain.glb")
  writeGltfpackGlb(plainPath, join(directory, "gltfpack.glb"))
  await writeDracoGlb(plainPath, join(directory, "draco.glb"))
  return { "gltfpack -cc": "gltfpack.glb", Draco: "draco.glb" }
}
