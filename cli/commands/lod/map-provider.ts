// Offers the model's color maps to the native tool for baking, and decodes those that it requests.
import { join } from "node:path"
import type { ImageRecord } from "../../../js/format/manifest.ts"
import type { TextureFields } from "../../native/protocol.ts"
import { getBakeableMap, getMaterialFields, removeUvDependencies } from "../../textures/bakeable-materials.ts"
import { type MaterialSet, readImageFiles } from "../../textures/image-files.ts"

export class MapProvider {
  readonly #directory: string
  /** The image of each map, by the native tool's map index. */
  #mapImages: ImageRecord[] = []

  /** `directory` holds the images' files, and receives the decoded ones. */
  constructor(directory: string) {
    this.#directory = directory
  }

  /** When they are baked, materials that differ only in their color map all become the first of them. */
  selectMaps({ materials = [], images = [] }: MaterialSet): TextureFields {
    const mapIndices = new Map<ImageRecord, number>()
    const bakedIndicesByKey = new Map<string, number>()
    const materialFields = materials.map((material, materialIndex) => {
      const map = getBakeableMap(material)
      const untextured = removeUvDependencies(material)
      if (!map || !untextured) return getMaterialFields(material)
      return getMaterialFields(material, {
        mapIndex: mapIndices.getOrInsert(images[map.image], mapIndices.size),
        bakedMaterialIndex: bakedIndicesByKey.getOrInsert(JSON.stringify(untextured), materialIndex),
      })
    })
    this.#mapImages = [...mapIndices.keys()]
    return { maps: this.#mapImages.map(({ size: [width, height] }) => ({ width, height })), materials: materialFields }
  }

  async unpackMap(inputIndex: number, mapIndex: number): Promise<void> {
    const { unpackImage } = await import("../../textures/image.ts")
    const bytes = readImageFiles(this.#directory, this.#mapImages[mapIndex])
    try {
      await unpackImage(bytes, join(this.#directory, `${inputIndex}-${mapIndex}.v`))
    } catch (error) {
      throw new Error(
        `cannot unpack a texture in ${this.#directory}: ${(error as Error).message}. Pass --keep-uvs to skip baking`,
      )
    }
  }
}
