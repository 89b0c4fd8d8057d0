// The layout of the virtual texture's tiles, in files and on the GPU. The CLI writes tiles and the library reads them.
// docs/textures.md specifies the files.
import { BINARY_FILE_NAME, type ImageSize, type Manifest, type StreamedMap } from "./manifest.ts"
import { expectInteger, expectTuple, ManifestValidator, OBJECT } from "./validation.ts"

/** The side of a tile, in texels. */
export const TILE_SIZE = 256
/** A stored tile repeats the first row and column of its neighbors, for bilinear filtering. */
export const STORED_TILE_SIZE = TILE_SIZE + 1

/** On the GPU, tiles occupy an array texture with 2 x 2 slots in each layer, so that no large texture is required. */
export const SLOTS_PER_LAYER = 4
export const LAYER_SIZE = 2 * STORED_TILE_SIZE
export const LAYER_BYTES = 4 * LAYER_SIZE ** 2
/** The width of the texture in which a shader looks up a tile's slot, in texels. */
export const SLOT_TABLE_WIDTH = 1024
/** The number of materials in each row of the texture in which a shader looks up a streamed map. */
export const MAPS_PER_ROW = 256
/** Each material occupies this many RGBA float texels of that texture. */
export const TEXELS_PER_MAP = 3
/**
 * Multiplies the squared footprint of a pixel, so that shaders sample half a level finer than a GPU would, where that
 * level is resident. Trilinear filtering selects the level by the footprint's longer axis, which blurs.
 */
export const SQUARED_FOOTPRINT_SCALE = 0.5

/** The maximum side of the virtual texture, in texels. At this size, the tile index still fits in one file. */
export const MAX_VIRTUAL_TEXTURE_SIZE = 2 ** 17
/** The mip chain ends at the first level whose longer side is at most this many texels. */
const COARSEST_LEVEL_SIZE = 16

const FNV_OFFSET_BASIS = 0x811c9dc5
const FNV_PRIME = 0x01000193

/** One mip level of the virtual texture. */
export interface TileLevel {
  /** The index of the level's first tile. Tiles are indexed row by row, starting with the coarsest level. */
  firstTileIndex: number
  columnCount: number
  rowCount: number
}

export interface TileLayout {
  /** The mip levels, finest first. */
  levels: TileLevel[]
  tileCount: number
}

/** Returns the mip levels of a virtual texture of the given size. */
export function getTileLayout([width, height]: ImageSize): TileLayout {
  const coarsestLevel = Math.max(Math.ceil(Math.log2(Math.max(width, height) / COARSEST_LEVEL_SIZE)), 0)
  const levels: TileLevel[] = []
  let tileCount = 0
  for (let level = coarsestLevel; level >= 0; level--) {
    const columnCount = Math.ceil(width / (TILE_SIZE << level))
    const rowCount = Math.ceil(height / (TILE_SIZE << level))
    levels[level] = { firstTileIndex: tileCount, columnCount, rowCount }
    tileCount += columnCount * rowCount
  }
  return { levels, tileCount }
}

/**
 * Returns the side of the cell in the virtual texture for an image whose side is `imageSize` texels. A cell's
 * sides are powers of two and its position is a multiple of them, so that the image's mip levels align with the texels.
 */
export function getCellSize(imageSize: number): number {
  return 2 ** Math.ceil(Math.log2(imageSize))
}

/** Returns the coarsest level at which an image of `size` shares no texel with another image. */
export function getCoarsestImageLevel(size: ImageSize, levelCount: number): number {
  return Math.min(Math.log2(getCellSize(Math.min(...size))), levelCount - 1)
}

/** Returns the 32-bit FNV-1a hash of an encoded tile. */
export function computeTileChecksum(bytes: Uint8Array): number {
  let hash = FNV_OFFSET_BASIS
  for (let i = 0; i < bytes.length; i++) hash = Math.imul(hash ^ (bytes[i] as number), FNV_PRIME)
  return hash >>> 0
}

const TEXTURE_SIZE = expectTuple(2, expectInteger(1, MAX_VIRTUAL_TEXTURE_SIZE))

function checkStreamedMap(validator: ManifestValidator, field: string, map: StreamedMap, textureSize: ImageSize): void {
  validator.check(field, map, OBJECT)
  validator.check(`${field}.size`, map.size, TEXTURE_SIZE)
  validator.check(`${field}.at`, map.at, expectTuple(2))
  for (const axis of [0, 1] as const)
    validator.check(`${field}.at[${axis}]`, map.at[axis], expectInteger(0, textureSize[axis] - map.size[axis]))
  validator.check(`${field}.mean`, map.mean, expectTuple(3, expectInteger(0, 255)))
  if (map.transform) validator.check(`${field}.transform`, map.transform, expectTuple(6))
}

/** Validates `tiles` and every streamed map. Throws a `ManifestError` that names `location`, a path or URL. */
export function validateTiles({ tiles, materials }: Pick<Manifest, "tiles" | "materials">, location: string): void {
  const validator: ManifestValidator = new ManifestValidator(location)
  if (tiles) {
    validator.check("tiles.size", tiles.size, TEXTURE_SIZE)
    validator.check("tiles.index", tiles.index, BINARY_FILE_NAME)
    validator.check("tiles.files", tiles.files, { expected: "an array", test: Array.isArray })
    for (const [index, file] of tiles.files.entries()) validator.check(`tiles.files[${index}]`, file, BINARY_FILE_NAME)
  }
  for (const [index, { streamedMap }] of (materials || []).entries()) {
    if (streamedMap === undefined || streamedMap === null) continue
    if (!tiles) validator.reject("tiles", tiles, `an object, because material ${index} has a streamed map`)
    checkStreamedMap(validator, `materials[${index}].streamedMap`, streamedMap, tiles.size)
  }
}
