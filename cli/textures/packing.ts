// Packs images into one virtual texture.
import { getCellSize, MAX_VIRTUAL_TEXTURE_SIZE } from "../../js/format/tile-layout.ts"
import { formatCount } from "../support/text-format.ts"

export type TexelPosition = [x: number, y: number]

export interface Packing<Image> {
  size: [width: number, height: number]
  /** The top left corner of each image. */
  positions: Map<Image, TexelPosition>
}

/** Packs the images' power-of-two cells on shelves, tallest first. Each cell is aligned to its own width. */
export function packImages<Image extends { size: [width: number, height: number] }>(images: Image[]): Packing<Image> {
  const cells = images.map((image) => ({
    image,
    width: getCellSize(image.size[0]),
    height: getCellSize(image.size[1]),
  }))
  cells.sort((a, b) => b.height - a.height || b.width - a.width)
  const area = cells.reduce((sum, cell) => sum + cell.width * cell.height, 0)
  const width = Math.max(getCellSize(Math.sqrt(area)), ...cells.map((cell) => cell.width))
  const positions = new Map<Image, TexelPosition>()
  let x = 0
  let shelfTop = 0
  let height = 0
  for (const cell of cells) {
    x = Math.ceil(x / cell.width) * cell.width
    if (x + cell.width > width) {
      x = 0
      shelfTop = height
    }
    positions.set(cell.image, [x, shelfTop])
    x += cell.width
    height = Math.max(height, shelfTop + cell.height)
  }
  if (Math.max(width, height) > MAX_VIRTUAL_TEXTURE_SIZE) {
    const limit = formatCount(MAX_VIRTUAL_TEXTURE_SIZE)
    throw new Error(`the color maps do not fit in ${limit} by ${limit} texels. Build the model in parts`)
  }
  return { size: [width, height], positions }
}
