// Blender's exporter copies image files into a GLB unchanged, with their metadata.
import { Logger, NodeIO } from "@gltf-transform/core"
import { ALL_EXTENSIONS } from "@gltf-transform/extensions"
import { stripMetadata } from "../../textures/metadata/strip.ts"

/** Rewrites the file only if some image has metadata. */
export async function stripGlbImageMetadata(path: string): Promise<void> {
  const io = new NodeIO().setLogger(new Logger(Logger.Verbosity.ERROR)).registerExtensions(ALL_EXTENSIONS)
  const document = await io.read(path)
  let isModified = false
  for (const texture of document.getRoot().listTextures()) {
    const bytes = Buffer.from(texture.getImage() ?? [])
    const stripped = stripMetadata(bytes)
    if (stripped.equals(bytes)) continue
    texture.setImage(stripped)
    isModified = true
  }
  if (isModified) await io.write(path, document)
}
