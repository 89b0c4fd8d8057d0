// A material as a reader describes it. It differs from a manifest's record in that default values may be explicit and
// its images have not been read yet.
import { readFile } from "node:fs/promises"
import type { MapName, MaterialRecord, TextureRecord } from "../../js/format/manifest.ts"
import { type ByteString, quoteBytes, toBuffer, toText } from "./byte-string.ts"
import { describeMissingFile, type FileFinder } from "./file-finder.ts"

export interface ImageSource {
  /** Identifies the image in messages. Sources with the same name have the same bytes. */
  name: string
  read(): Promise<Buffer>
}

export type UvTransform = NonNullable<TextureRecord["transform"]>

export type TextureDescription = Omit<TextureRecord, "image"> & { image: ImageSource }

export type MaterialDescription = Omit<MaterialRecord, MapName> & Partial<Record<MapName, TextureDescription>>

/** The limit of wasm/format/page.h. */
export const MAX_MATERIALS = 4096

export const IDENTITY_UV_TRANSFORM: UvTransform = [1, 0, 0, 0, 1, 0]

/** The WebGL constants that glTF samplers and manifests use. */
export const GL = {
  NEAREST: 9728,
  LINEAR: 9729,
  LINEAR_MIPMAP_LINEAR: 9987,
  REPEAT: 10497,
  CLAMP_TO_EDGE: 33071,
} as const

export const DEFAULT_SAMPLER = {
  wrapS: GL.REPEAT,
  wrapT: GL.REPEAT,
  magFilter: GL.LINEAR,
  minFilter: GL.LINEAR_MIPMAP_LINEAR,
}

/** Returns the image that the file `referrerPath` refers to. The references are resolved only when it is read. */
export function createFileImageSource(
  references: ByteString[],
  referrerPath: ByteString,
  fileFinder: FileFinder,
): ImageSource {
  return {
    name: `${toText(referrerPath)}: the texture ${quoteBytes(references[0])}`,
    async read() {
      const path = fileFinder.find(references, referrerPath)
      if (!path) throw new Error(describeMissingFile(references[0]))
      return readFile(toBuffer(path))
    },
  }
}

/** Assigns indices to materials. Materials that differ only by name share an index, and keep the first name. */
export class MaterialTable<Material extends { name?: string } | undefined> {
  readonly materials: Material[] = []
  readonly #indicesByKey = new Map<string, number>()

  /** Returns the index of `material`. */
  add(material: Material): number {
    return this.#indicesByKey.getOrInsertComputed(JSON.stringify({ ...material, name: undefined }), () => {
      const index = this.materials.length
      if (index === MAX_MATERIALS)
        throw new Error(
          `there are more than ${MAX_MATERIALS} distinct materials. Merge some, or build the model in parts`,
        )
      this.materials.push(material)
      return index
    })
  }
}
