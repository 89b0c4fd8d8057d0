// Stores the images of a model's materials, without duplicates.
import { createHash } from "node:crypto"
import type { Metadata } from "sharp"
import { type ImageRecord, MAP_NAMES, type MapName } from "../../js/format/manifest.ts"
import type { ImageSource, MaterialDescription } from "../input/material-description.ts"
import { mapConcurrently } from "../support/concurrency.ts"
import { usesAlpha } from "./bakeable-materials.ts"
import { type ImageRole, type PreparedImage, prepareImage, readMetadata } from "./image.ts"
import { type MaterialSet, writeImageFiles } from "./image-files.ts"

export interface ImageStoreOptions {
  /** The directory to write the images' files to. */
  directory: string
  /** If given, color images are added to this map instead of being stored, so that the caller can tile them. */
  deferredImages?: Map<ImageRecord, SourceImage>
  /** Throws to reject the materials. It is called before any image is decoded. */
  checkMaterials?(materialSet: MaterialSet): void
  signal?: AbortSignal
}

export interface ImageStore {
  images: ImageRecord[]
  /** Returns the index in `images` of `source` when it is used as the map `mapName`. */
  getImageIndex(source: ImageSource, mapName: MapName): number
  /** Decodes and stores the images that are not deferred. The promise settles only once nothing is being written. */
  writeFiles(): Promise<void>
}

const IMAGE_ROLES: Partial<Record<MapName, ImageRole>> = { map: "color", emissiveMap: "color", alphaMap: "opacity" }

function getImageRole(mapName: MapName): ImageRole {
  return IMAGE_ROLES[mapName] ?? "data"
}

function getUsageKey(source: ImageSource, mapName: MapName): string {
  return `${getImageRole(mapName)} ${source.name}`
}

/** Calls `action` with the bytes of `source`, and adds the image's name to the message of any error. */
async function processImage<T>(source: ImageSource, action: (bytes: Buffer) => Promise<T>): Promise<T> {
  try {
    return await action(await source.read())
  } catch (error) {
    throw new Error(`${source.name}: ${(error as Error).message}, or build with --no-textures`)
  }
}

/** An image whose header has been validated. It does not retain the image's bytes. */
export class SourceImage {
  readonly source: ImageSource
  readonly role: ImageRole
  readonly metadata: Metadata
  readonly contentHash: string
  /** Its `files` and `mean` are empty until the image is stored. */
  readonly record: ImageRecord
  /** See `ImageUsage`. It must be set before the image is prepared. */
  usesAlpha = false

  static open(source: ImageSource, role: ImageRole): Promise<SourceImage> {
    return processImage(source, async (bytes) => {
      const metadata = await readMetadata(bytes)
      return new SourceImage(source, role, metadata, createHash("sha256").update(bytes).digest("hex"))
    })
  }

  constructor(source: ImageSource, role: ImageRole, metadata: Metadata, contentHash: string) {
    this.source = source
    this.role = role
    this.metadata = metadata
    this.contentHash = contentHash
    this.record = { files: [], size: [metadata.width, metadata.height], mean: [] }
  }

  /** Decodes the entire image, and so rejects if it is corrupt. */
  prepare(): Promise<PreparedImage> {
    const usage = { role: this.role, usesAlpha: this.usesAlpha }
    return processImage(this.source, (bytes) => prepareImage(bytes, this.metadata, usage))
  }

  /** Writes the image's files and completes its record, unless that has been done. */
  async store(directory: string): Promise<void> {
    if (this.record.files.length > 0) return
    const { bytes, mean } = await this.prepare()
    this.record.files = await writeImageFiles(directory, bytes)
    this.record.mean = mean
  }
}

/** Reads and validates the headers of the images. */
export async function openImageStore(
  materials: MaterialDescription[],
  options: ImageStoreOptions,
): Promise<ImageStore> {
  const { directory, deferredImages, signal } = options
  const usagesByKey = new Map<string, { source: ImageSource; role: ImageRole }>()
  for (const material of materials) {
    for (const mapName of MAP_NAMES) {
      const source = material[mapName]?.image
      if (source) usagesByKey.set(getUsageKey(source, mapName), { source, role: getImageRole(mapName) })
    }
  }
  const openedImages = await mapConcurrently(
    usagesByKey.values(),
    ({ source, role }) => SourceImage.open(source, role),
    { signal },
  )

  const uniqueImages: SourceImage[] = []
  const indicesByContent = new Map<string, number>()
  const indicesByUsageKey = new Map<string, number>()
  for (const [usageIndex, usageKey] of [...usagesByKey.keys()].entries()) {
    const image = openedImages[usageIndex]
    const imageIndex = indicesByContent.getOrInsert(`${image.role} ${image.contentHash}`, uniqueImages.length)
    if (imageIndex === uniqueImages.length) uniqueImages.push(image)
    indicesByUsageKey.set(usageKey, imageIndex)
  }
  const getImageIndex = (source: ImageSource, mapName: MapName) =>
    indicesByUsageKey.get(getUsageKey(source, mapName)) as number
  for (const { map } of materials.filter(usesAlpha))
    if (map) uniqueImages[getImageIndex(map.image, "map")].usesAlpha = true

  for (const image of uniqueImages) if (image.role === "color") deferredImages?.set(image.record, image)
  const imagesToStore = uniqueImages.filter(({ record }) => !deferredImages?.has(record))
  return {
    images: uniqueImages.map(({ record }) => record),
    getImageIndex,
    async writeFiles() {
      await mapConcurrently(imagesToStore, (image) => image.store(directory), { signal })
    },
  }
}
