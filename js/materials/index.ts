// Creates three.js materials from a manifest's records, and loads their textures. This module is loaded on demand.
import { DoubleSide, type Material, MeshBasicMaterial, MeshStandardMaterial } from "three"
import { FACTOR_NAMES, MAP_NAMES, type Manifest, type MaterialRecord, SRGB_MAP_NAMES } from "../format/manifest.ts"
import { validateTiles } from "../format/tile-layout.ts"
import { ManifestError } from "../format/validation.ts"
import { StreamError } from "../net/stream-error.ts"
import { SKIP_DRAW_COUNT } from "../render/arena-geometry.ts"
import type { GpuArena } from "../render/gpu-arena.ts"
import type { MaterialSet } from "../render/render-asset.ts"
import type { RenderableMesh } from "../render/view.ts"
import type { Asset } from "../streaming/asset.ts"
import { canDecodeImages } from "./image-decoder.ts"
import { ImageTextures } from "./image-textures.ts"
import { VirtualTexture } from "./virtual-texture/virtual-texture.ts"

function createMaterial(
  record: MaterialRecord,
  images: ImageTextures,
  options: { hasVertexColors: boolean },
): Material {
  const { color, emissive, normalScale = 1 } = record
  const material = record.unlit ? new MeshBasicMaterial() : new MeshStandardMaterial()
  material.name = record.name ?? ""
  material.vertexColors = options.hasVertexColors && record.vertexColors !== false
  material.transparent = !!record.transparent
  material.depthWrite = !record.transparent
  if (record.doubleSided) material.side = DoubleSide
  if (color) material.color.fromArray(color)
  if (material instanceof MeshStandardMaterial) {
    if (emissive) material.emissive.fromArray(emissive)
    // A normal map's green axis points up in the image, but three.js derives the bitangent from v, which points down.
    if (record.normalMap) material.normalScale.set(normalScale, -normalScale)
  }
  for (const name of FACTOR_NAMES) if (name in record) Object.assign(material, { [name]: record[name] })
  for (const name of MAP_NAMES) {
    const textureRecord = record[name]
    if (!textureRecord) continue
    Object.assign(material, { [name]: images.createTexture(textureRecord, { isSrgb: SRGB_MAP_NAMES.includes(name) }) })
  }
  return material
}

/** Records that differ only in their name, their streamed map or being baked share one material. */
function createMaterials(manifest: Manifest, images: ImageTextures, virtualTexture?: VirtualTexture): Material[] {
  const { materials: records = [{}] } = manifest
  const sharedMaterials = new Map<string, Material>()
  const materials = records.map((record) => {
    const { name, streamedMap, baked, ...sharedFields } = record
    if (!virtualTexture || !(streamedMap || baked))
      return createMaterial(record, images, { hasVertexColors: !!manifest.colours })
    const key = JSON.stringify(sharedFields)
    let material = sharedMaterials.get(key)
    if (!material) {
      material = createMaterial(record, images, { hasVertexColors: true })
      virtualTexture.shader.install(material)
      sharedMaterials.set(key, material)
    }
    return material
  })
  return new Set(materials).size > 1 ? materials : materials.slice(0, 1)
}

/** Reports an error if the manifest's description of the tiles is invalid. The mesh is then drawn without them. */
function checkTiles(asset: Asset): boolean {
  const { manifest, files } = asset
  try {
    validateTiles(manifest, files.manifestUrl)
    return true
  } catch (error) {
    if (!(error instanceof ManifestError)) throw error
    // The application can add an error listener only after the mesh has loaded.
    setTimeout(() => asset.reportError(new StreamError("damaged", files.manifestUrl, error.problem)))
    return false
  }
}

/** Merges each run of geometry groups that have the same material into its first group, to save draw calls. */
function mergeGroups({ geometry: { groups }, material }: RenderableMesh): void {
  if (!Array.isArray(material)) return
  for (let index = groups.length - 1; index > 0; index--) {
    const group = groups[index]
    const previous = groups[index - 1]
    if (group.count <= 0 || material[index] !== material[index - 1]) continue
    previous.count = Math.max(previous.count, 0) + group.count
    group.count = SKIP_DRAW_COUNT
  }
}

/** Creates the materials of `asset`, and starts to load their images. */
export function createMaterialSet(asset: Asset, gpuArena: GpuArena): MaterialSet {
  const images = new ImageTextures(asset)
  const { tiles } = asset.manifest
  const areTilesValid = checkTiles(asset)
  const virtualTexture =
    tiles && areTilesValid && canDecodeImages() ? new VirtualTexture(asset, gpuArena, tiles) : undefined
  const materials = createMaterials(asset.manifest, images, virtualTexture)
  images.update()
  return {
    materials,
    get isLoading() {
      return images.isLoading || !!virtualTexture?.isLoading
    },
    get hasFailed() {
      return !areTilesValid || images.hasFailed || !!virtualTexture?.hasFailed
    },
    get textureBytes() {
      return images.gpuBytes + (virtualTexture?.gpuBytes ?? 0)
    },
    onPass(adapter, views, mesh) {
      if (!virtualTexture) return
      virtualTexture.onPass(adapter, views, mesh)
      if (views.boundView) mergeGroups(mesh)
    },
    dispose() {
      images.dispose()
      virtualTexture?.dispose()
      for (const material of materials) material.dispose()
    },
  }
}
