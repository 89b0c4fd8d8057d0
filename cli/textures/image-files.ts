// Stores images as binary files of a build, with the same size limit and the same content hash as geometry files.
import { copyFileSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import type { XXHashAPI } from "xxhash-wasm"
import { MAX_FILE_BYTES } from "../../js/format/limits.ts"
import type { ImageRecord, Manifest } from "../../js/format/manifest.ts"
import { validateTiles } from "../../js/format/tile-layout.ts"
import { formatFileName, MANIFEST_NAME } from "../support/build-directory.ts"
import { withErrorContext } from "../support/errors.ts"
import { stripMetadata } from "./metadata/strip.ts"

/** The fields of a manifest that describe a model's appearance. */
export type MaterialSet = Pick<Manifest, "materials" | "images" | "tiles">

let hasherPromise: Promise<XXHashAPI> | undefined

/** Resolves to the name of a binary file that contains `bytes`. */
export async function computeFileName(bytes: Uint8Array): Promise<string> {
  hasherPromise ??= import("xxhash-wasm").then(({ default: createHasher }) => createHasher())
  const hash = (await hasherPromise).h64Raw(bytes)
  return formatFileName(hash.toString(16).padStart(16, "0"))
}

/** Splits `bytes` into files of at most `MAX_FILE_BYTES`, and resolves to their names in order. */
export async function writeImageFiles(directory: string, bytes: Uint8Array): Promise<string[]> {
  const names = []
  for (let offset = 0; offset < bytes.length; offset += MAX_FILE_BYTES) {
    const content = bytes.subarray(offset, offset + MAX_FILE_BYTES)
    const name = await computeFileName(content)
    const path = join(directory, name)
    try {
      writeFileSync(path, content)
    } catch (error) {
      throw new Error(`cannot write ${path}: ${(error as Error).message}`)
    }
    names.push(name)
  }
  return names
}

export function readImageFiles(directory: string, image: ImageRecord): Buffer {
  return Buffer.concat(image.files.map((name) => readFileSync(join(directory, name))))
}

/** Lists the files of the non-streamed images and of the tiles. */
export function listImageFiles(materialSet: MaterialSet): Set<string> {
  validateTiles(materialSet, MANIFEST_NAME)
  const { images = [], tiles } = materialSet
  const tileFiles = tiles ? [tiles.index, ...tiles.files] : []
  return new Set([...images.flatMap(({ files }) => files), ...tileFiles])
}

/** Throws if an image file is missing or does not match the hash in its name. Resolves to their total size in bytes. */
export async function checkImageFiles(directory: string, materialSet: MaterialSet): Promise<number> {
  let totalBytes = 0
  for (const name of listImageFiles(materialSet)) {
    const path = join(directory, name)
    const status = statSync(path, { throwIfNoEntry: false })
    if (!status?.isFile()) throw new Error(`the image file ${path} is missing. Copy or build it again`)
    if (status.size > MAX_FILE_BYTES || (await computeFileName(readFileSync(path))) !== name)
      throw new Error(`the image file ${path} is corrupt. Copy or build it again`)
    totalBytes += status.size
  }
  return totalBytes
}

/**
 * Checks and copies the files of a build's images and tiles, and resolves to the image records of the copy. Images in
 * builds from earlier versions may have metadata, which the copy omits.
 */
export async function copyImageFiles(
  sourceDirectory: string,
  materialSet: MaterialSet,
  outputDirectory: string,
): Promise<ImageRecord[] | undefined> {
  await checkImageFiles(sourceDirectory, materialSet)
  const { images, tiles } = materialSet
  for (const name of tiles ? [tiles.index, ...tiles.files] : [])
    copyFileSync(join(sourceDirectory, name), join(outputDirectory, name))
  if (!images) return undefined
  const copies: ImageRecord[] = []
  for (const [imageIndex, image] of images.entries()) {
    const bytes = await withErrorContext(`image ${imageIndex} of ${sourceDirectory}`, () =>
      stripMetadata(readImageFiles(sourceDirectory, image)),
    )
    copies.push({ ...image, files: await writeImageFiles(outputDirectory, bytes) })
  }
  return copies
}
