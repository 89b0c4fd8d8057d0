// Selects the color maps that a build streams and bakes. It decodes them while the native tool reads the mesh, and
// encodes their tiles while the tool simplifies it.
import { join } from "node:path"
import { type ImageRecord, MAP_NAMES, type MaterialRecord } from "../../js/format/manifest.ts"
import { MAX_MATERIALS, MaterialTable } from "../input/material-description.ts"
import type { BuildTextureFields, PyramidLayout } from "../native/protocol.ts"
import { DEFAULT_CONCURRENCY, mapConcurrently, suppressUnhandledRejection } from "../support/concurrency.ts"
import { createTempDirectory, type TempDirectory } from "../support/temp-directory.ts"
import { getBakeableMap, getMaterialFields, removeUvDependencies } from "./bakeable-materials.ts"
import type { ColorMap } from "./color-map.ts"
import type { MaterialSet } from "./image-files.ts"
import type { SourceImage } from "./image-store.ts"
import { checkMaterialLimits } from "./material-limits.ts"
import { packImages, type TexelPosition } from "./packing.ts"
import { Pyramid } from "./pyramid.ts"
import { listPlainMaps, selectStreamedImages } from "./streamed-images.ts"
import { getMaxTexelsPerUv } from "./uv-precision.ts"

export interface VirtualTextureOptions {
  /** The directory to write the files of images and tiles to. */
  outputDirectory: string
  /** The directory in which to create one for the mip pyramids. */
  tempDirectory: string
  keepUvs: boolean
  permissive: boolean
  signal: AbortSignal
}

/** Node.js grows by this much while it decodes and encodes images, excluding the files that it is decoding. */
const CODEC_MEMORY_BYTES = 48 << 20

/** In a baked level, vertex normals replace normal and bump maps, and vertex colors replace the color map. */
function createBakedMaterial(material: MaterialRecord): MaterialRecord | undefined {
  const { normalMap, normalScale, vertexColors, ...remainder } = material
  const untextured = removeUvDependencies(remainder)
  return untextured && { ...untextured, baked: true }
}

/** `prepare`, `finishDecoding` and `startTiling` implement the texture callbacks of a build, in that order. */
export class VirtualTextureBuilder implements AsyncDisposable {
  /** Pass this as `ImageStoreOptions.deferredImages`. The builder stores those that it does not stream. */
  readonly deferredImages = new Map<ImageRecord, SourceImage>()
  readonly #options: VirtualTextureOptions
  readonly #disposalController = new AbortController()
  readonly #signal: AbortSignal
  readonly #bakedMaterials = new MaterialTable<MaterialRecord>()
  #materialSet: MaterialSet = {}
  /** The maps that were offered to the native tool, by its map index. */
  #candidateMaps: ColorMap[] = []
  /** The candidates that are not known to repeat, by image index. */
  readonly #streamedMaps = new Map<number, ColorMap>()
  #pyramidDirectory: TempDirectory | undefined
  #decodingTask: Promise<unknown> | undefined
  #tilingTask: Promise<MaterialSet> | undefined

  constructor(options: VirtualTextureOptions) {
    this.#options = options
    this.#signal = AbortSignal.any([options.signal, this.#disposalController.signal])
  }

  /** Selects the maps to stream, stores the other images, and starts decoding. */
  async prepare(materialSet: MaterialSet): Promise<BuildTextureFields> {
    this.#materialSet = materialSet
    await this.#selectMaps()
    await this.#storeNonStreamedImages()
    // An image that is decoded in memory must be done now, because the native tool may later use all of --memory.
    for (const map of this.#candidateMaps) if (!map.decodesIncrementally) await this.#decodeMap(map)
    const remainingMaps = this.#candidateMaps.filter((map) => map.decodesIncrementally)
    this.#decodingTask = suppressUnhandledRejection(
      mapConcurrently(remainingMaps, (map) => this.#decodeMap(map), { signal: this.#signal }),
    )
    return {
      ...this.#assignBakedMaterials(),
      maps: this.#candidateMaps.map(({ path, size: [width, height] }) => ({ path, width, height })),
      maxTextureSize: getMaxTexelsPerUv(materialSet),
      cliMemoryBytes: process.memoryUsage.rss() + this.#estimateMemoryGrowthBytes(),
    }
  }

  /** Waits until every map is decoded, and stores those that repeat as plain images. */
  async finishDecoding(maps: { isRepeating: boolean }[]): Promise<void> {
    await this.#decodingTask
    for (const [mapIndex, imageIndex] of [...this.#streamedMaps.keys()].entries())
      if (maps[mapIndex].isRepeating) this.#streamedMaps.delete(imageIndex)
    await this.#storeNonStreamedImages()
  }

  /** Starts encoding the tiles. `finish` waits for that. */
  startTiling(layouts: PyramidLayout[]): void {
    if (this.#streamedMaps.size > 0) this.#tilingTask = suppressUnhandledRejection(this.#writeVirtualTexture(layouts))
  }

  /** Resolves to the manifest's materials, images and tiles. Call it once the native tool has finished. */
  async finish(): Promise<MaterialSet> {
    return this.#tilingTask ?? this.#materialSet
  }

  /** Cancels any remaining work, waits until nothing is being written, and removes the pyramids. */
  async [Symbol.asyncDispose](): Promise<void> {
    this.#disposalController.abort()
    await Promise.allSettled([this.#decodingTask, this.#tilingTask])
    this.#pyramidDirectory?.[Symbol.dispose]()
  }

  #getStreamedMap(material: MaterialRecord): ColorMap | undefined {
    const map = getBakeableMap(material)
    return map && this.#streamedMaps.get(map.image)
  }

  async #selectMaps(): Promise<void> {
    const { images = [] } = this.#materialSet
    const imageIndices = selectStreamedImages(this.#materialSet)
    if (imageIndices.size === 0) return

    // This module loads sharp, which an untextured model does not need.
    const { ColorMap } = await import("./color-map.ts")
    this.#pyramidDirectory = createTempDirectory(this.#options.tempDirectory)
    for (const imageIndex of imageIndices) {
      const image = this.deferredImages.get(images[imageIndex]) as SourceImage
      this.#streamedMaps.set(imageIndex, new ColorMap(image, join(this.#pyramidDirectory.path, `${imageIndex}.v`)))
    }
    this.#candidateMaps = [...this.#streamedMaps.values()]
    // A trial packing rejects maps that do not fit before the build starts.
    packImages(this.#candidateMaps)
  }

  /** Stores each deferred image that some material loads as a plain image. Throws if they exceed a limit. */
  async #storeNonStreamedImages(): Promise<void> {
    const { images = [] } = this.#materialSet
    const streamedImageIndices = new Set(this.#streamedMaps.keys())
    checkMaterialLimits(this.#materialSet, streamedImageIndices)
    const plainMaps = listPlainMaps(this.#materialSet, streamedImageIndices)
    const imagesToStore = new Set(
      plainMaps.flatMap(({ imageIndex }) => this.deferredImages.get(images[imageIndex]) ?? []),
    )
    const { outputDirectory } = this.#options
    await mapConcurrently(imagesToStore, (image) => image.store(outputDirectory), { signal: this.#signal })
    // The sizes of the encoded images are known only now.
    checkMaterialLimits(this.#materialSet, streamedImageIndices)
  }

  async #decodeMap(map: ColorMap): Promise<void> {
    try {
      await map.decode()
    } catch (error) {
      // If the image is corrupt, this throws an error that names it. Otherwise the cause is the directory.
      await map.image.prepare()
      throw new Error(
        `cannot unpack a texture in ${this.#options.tempDirectory}: ${(error as Error).message}. Choose another directory with --temp`,
      )
    }
  }

  /** Returns how much more memory Node.js may use during the build than it does at the end of `prepare`. */
  #estimateMemoryGrowthBytes(): number {
    if (this.#candidateMaps.length === 0) return 0
    const fileSizes = this.#candidateMaps.map(({ image }) => image.metadata.size ?? 0)
    const largestSizes = fileSizes.sort((a, b) => b - a).slice(0, DEFAULT_CONCURRENCY)
    return largestSizes.reduce((sum, bytes) => sum + bytes, CODEC_MEMORY_BYTES)
  }

  /** Gives a baked material to each material that allows one. The baked materials follow the model's own. */
  #assignBakedMaterials(): Pick<BuildTextureFields, "materials" | "keepUvs"> {
    const { materials = [] } = this.#materialSet
    const { keepUvs, permissive } = this.#options
    const bakedMaterials = this.#bakedMaterials
    let hasUnbakedMap = false
    const sourceFields = materials.map((material) => {
      const map = this.#getStreamedMap(material)
      if (!map) return getMaterialFields(material)
      const mapIndex = this.#candidateMaps.indexOf(map)
      const canBake = !keepUvs && !permissive && materials.length + bakedMaterials.materials.length < MAX_MATERIALS
      const bakedMaterial = canBake ? createBakedMaterial(material) : undefined
      if (!bakedMaterial) {
        hasUnbakedMap = true
        return getMaterialFields(material, { mapIndex })
      }
      const bakedMaterialIndex = materials.length + bakedMaterials.add(bakedMaterial)
      return getMaterialFields(material, { mapIndex, bakedMaterialIndex })
    })
    const bakedFields = bakedMaterials.materials.map((material, i) =>
      getMaterialFields(material, { bakedMaterialIndex: materials.length + i }),
    )
    // A streamed map that cannot be baked needs its UVs at every level, unless the user accepts distortion.
    return { materials: [...sourceFields, ...bakedFields], keepUvs: keepUvs || (hasUnbakedMap && !permissive) }
  }

  /** Writes the tiles, and resolves to a material set that refers to them and keeps only the images still in use. */
  async #writeVirtualTexture(layouts: PyramidLayout[]): Promise<MaterialSet> {
    const { writeTiles } = await import("./tiles.ts")
    const pyramids = new Map<ColorMap, Pyramid>()
    for (const map of this.#streamedMaps.values())
      pyramids.set(map, new Pyramid(map, layouts[this.#candidateMaps.indexOf(map)]))
    const packing = packImages([...pyramids.values()])

    const { materials: sourceMaterials = [], images: sourceImages = [] } = this.#materialSet
    const newImageIndices = new Map<ImageRecord, number>()
    const materials = sourceMaterials.map((sourceMaterial) => {
      const material = structuredClone(sourceMaterial)
      const map = this.#getStreamedMap(material)
      const pyramid = map && pyramids.get(map)
      if (pyramid) {
        material.streamedMap = {
          at: packing.positions.get(pyramid) as TexelPosition,
          size: pyramid.size,
          mean: pyramid.readMeanColor(),
          transform: material.map?.transform,
        }
        material.map = undefined
        material.vertexColors = undefined
      }
      for (const texture of MAP_NAMES.flatMap((mapName) => material[mapName] ?? []))
        texture.image = newImageIndices.getOrInsert(sourceImages[texture.image], newImageIndices.size)
      return material
    })
    return {
      materials: [...materials, ...this.#bakedMaterials.materials],
      images: newImageIndices.size > 0 ? [...newImageIndices.keys()] : undefined,
      tiles: await writeTiles(packing, this.#options.outputDirectory, this.#signal),
    }
  }
}
