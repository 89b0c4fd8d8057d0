// Classifies a glTF file's extensions as supported, ignorable or unsupported.
import type { GLTF } from "@gltf-transform/core"
import { checkArray } from "./json.ts"

const SUPPORTED_EXTENSIONS = new Set([
  "CESIUM_RTC",
  "EXT_mesh_gpu_instancing",
  "EXT_meshopt_compression",
  "EXT_texture_avif",
  "EXT_texture_webp",
  "KHR_draco_mesh_compression",
  "KHR_materials_emissive_strength",
  "KHR_materials_pbrSpecularGlossiness",
  "KHR_materials_unlit",
  "KHR_mesh_quantization",
  "KHR_meshopt_compression",
  "KHR_node_visibility",
  "KHR_texture_transform",
])

/** These extensions do not affect the geometry at rest, so they can be ignored even if the file requires them. */
const IGNORABLE_EXTENSION_PATTERN =
  /^(KHR|EXT)_((materials|texture|lights)_|(animation_pointer|interactivity|node_hoverability|node_selectability)$)/

/** Throws if a required extension can be neither read nor ignored, and adds those not read to `ignoredFeatures`. */
export function checkExtensions(json: GLTF.IGLTF, ignoredFeatures: Set<string>): void {
  for (const name of checkArray(json.extensionsRequired, "extensionsRequired")) {
    if (!SUPPORTED_EXTENSIONS.has(name) && !IGNORABLE_EXTENSION_PATTERN.test(name))
      throw new Error(`the required extension ${JSON.stringify(name)} is not supported. Export the file without it`)
  }
  for (const name of checkArray(json.extensionsUsed, "extensionsUsed")) {
    if (!SUPPORTED_EXTENSIONS.has(name)) ignoredFeatures.add(`the extension ${JSON.stringify(name)}`)
  }
}
