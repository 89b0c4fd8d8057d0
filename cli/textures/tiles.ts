// Cuts the levels of a virtual texture into tiles, encodes them and writes their files. See docs/textures.md.
import { MAX_FILE_BYTES } from "../../js/format/limits.ts"
import type { TileSet } from "../../js/format/manifest.ts"
import {
  computeTileChecksum,
  getCellSize,
  getCoarsestImageLevel,
  getTileLayout,
  STORED_TILE_SIZE,
  TILE_SIZE,
} from "../../js/format/tile-layout.ts"
import { iterateConcurrently } from "../support/concurrency.ts"
import { openRawImage } from "./image.ts"
import { writeImageFiles } from "./image-files.ts"
import type { Packing, TexelPosition } from "./packing.ts"
import { type Pyramid, TEXEL_BYTES, type TexelRange } from "./pyramid.ts"

/** The columns or rows of an image that fall in a tile. All values are in texels of the image's level. */
interface Overlap extends TexelRange {
  tileStart: number
  /** From `end` up to this, the image's last column or row is repeated. */
  paddedEnd: number
}

/** The part of one image that a tile contains. */
interface TileRegion {
  pyramid: Pyramid
  columns: Overlap
  rows: Overlap
}

interface Tile {
  level: number
  regions: TileRegion[]
}

const X_AXIS = 0
const Y_AXIS = 1

/** An image's last row and column are repeated this far, which reaches the end of a block in every codec. */
const EDGE_PADDING_TEXELS = 16
/** The texels outside every image have this value. */
const BACKGROUND_GRAY = 128
const TILE_ENCODING_CONCURRENCY = 8

const TILE_ROW_BYTES = STORED_TILE_SIZE * TEXEL_BYTES
const TILE_BYTES = STORED_TILE_SIZE * TILE_ROW_BYTES

/**
 * The WebP settings by level; the last applies to all coarser levels. Together the coarser levels take 1.5 times the
 * bytes of the finest, so their quality is lowered, which is not visible. Effort 2 takes half the time of effort 3, and
 * gives about the same size at a lower quality. It is used for the first two levels, which have nine tenths of the
 * tiles, and of which most views fetch little.
 */
const WEBP_SETTINGS = [
  { qualityReduction: 0, effort: 2 },
  { qualityReduction: 16, effort: 2 },
  { qualityReduction: 10, effort: 3 },
]

/** `tileIndex` is the tile's column or row, according to `axis`. */
function getOverlap(
  pyramid: Pyramid,
  position: TexelPosition,
  level: number,
  tileIndex: number,
  axis: number,
): Overlap {
  const imageSize = pyramid.getLevelSize(level)[axis]
  const cellSize = getCellSize(pyramid.size[axis]) >> level
  const tileStart = tileIndex * TILE_SIZE - (position[axis] >> level)
  let paddedEnd = Math.min(imageSize + EDGE_PADDING_TEXELS, cellSize, tileStart + STORED_TILE_SIZE)
  // A tile's extra row or column continues the image before it. An image that only starts there is never sampled there.
  if (tileStart <= -TILE_SIZE) paddedEnd = 0
  else if (paddedEnd === tileStart + TILE_SIZE) paddedEnd++
  return { tileStart, start: Math.max(tileStart, 0), end: Math.min(paddedEnd, imageSize), paddedEnd }
}

function isNonEmpty({ start, end }: TexelRange): boolean {
  return start < end
}

/** Yields the tiles in index order: from the coarsest level to the finest, and row by row. */
function* listTiles({ size, positions }: Packing<Pyramid>): Generator<Tile> {
  const { levels } = getTileLayout(size)
  for (let level = levels.length - 1; level >= 0; level--) {
    const { columnCount, rowCount } = levels[level]
    const images = [...positions].filter(([pyramid]) => level <= getCoarsestImageLevel(pyramid.size, levels.length))
    for (let row = 0; row < rowCount; row++) {
      const imagesInRow = images
        .map(([pyramid, position]) => ({ pyramid, position, rows: getOverlap(pyramid, position, level, row, Y_AXIS) }))
        .filter(({ rows }) => isNonEmpty(rows))
      for (let column = 0; column < columnCount; column++) {
        const regions = imagesInRow.map(({ pyramid, position, rows }) => ({
          pyramid,
          columns: getOverlap(pyramid, position, level, column, X_AXIS),
          rows,
        }))
        yield { level, regions: regions.filter(({ columns }) => isNonEmpty(columns)) }
      }
    }
  }
}

/** Copies the region to the tile's texels in `canvas`, and pads it by repeating its last column and row. */
function drawRegion(canvas: Buffer, { pyramid, columns, rows }: TileRegion, level: number): void {
  const getOffset = (column: number, row: number) =>
    (row - rows.tileStart) * TILE_ROW_BYTES + (column - columns.tileStart) * TEXEL_BYTES
  pyramid.copyTexels(level, columns, rows, canvas, getOffset(columns.start, rows.start), TILE_ROW_BYTES)
  for (let row = rows.start; row < rows.end; row++) {
    for (let column = columns.end; column < columns.paddedEnd; column++)
      canvas.copyWithin(getOffset(column, row), getOffset(columns.end - 1, row), getOffset(columns.end, row))
  }
  const lastRow = rows.end - 1
  for (let row = rows.end; row < rows.paddedEnd; row++) {
    const target = getOffset(columns.start, row)
    canvas.copyWithin(target, getOffset(columns.start, lastRow), getOffset(columns.paddedEnd, lastRow))
  }
}

/**
 * Chooses the codec. WebP always subsamples chroma, so it is used only if the sources did. At the finest level a JPEG
 * source stays JPEG: its blocks remain aligned, so encoding them again at the same quality changes them very little.
 */
function compressTile(texels: Buffer, { level, regions }: Tile): Promise<Buffer> {
  const encodings = regions.map(({ pyramid }) => pyramid.colorMap.encoding)
  const quality = Math.max(...encodings.map((encoding) => encoding.quality))
  const isChromaSubsampled = encodings.every((encoding) => encoding.isChromaSubsampled)
  const hasAlignedJpegBlocks = level === 0 && encodings.some(({ isJpeg }) => isJpeg)
  const image = openRawImage(texels, STORED_TILE_SIZE, STORED_TILE_SIZE, TEXEL_BYTES)
  if (isChromaSubsampled && !hasAlignedJpegBlocks) {
    const { qualityReduction, effort } = WEBP_SETTINGS[Math.min(level, WEBP_SETTINGS.length - 1)]
    return image.webp({ quality: quality - qualityReduction, effort }).toBuffer()
  }
  return image.jpeg({ quality, chromaSubsampling: isChromaSubsampled ? "4:2:0" : "4:4:4" }).toBuffer()
}

/** Yields the encoded tiles in index order. A tile that the mesh does not cover has no bytes. */
function encodeTiles(packing: Packing<Pyramid>, signal: AbortSignal): AsyncGenerator<Buffer> {
  const scratchBytes = Math.max(...packing.positions.keys().map((pyramid) => pyramid.getScratchBytes(STORED_TILE_SIZE)))
  const canvasPool: Buffer[] = []
  async function encodeTile(tile: Tile): Promise<Buffer> {
    const { level, regions } = tile
    if (!regions.some(({ pyramid, columns, rows }) => pyramid.isCovered(level, columns, rows))) return Buffer.alloc(0)
    const canvas = canvasPool.pop() ?? Buffer.alloc(TILE_BYTES + scratchBytes)
    canvas.fill(BACKGROUND_GRAY)
    for (const region of regions) drawRegion(canvas, region, level)
    const bytes = await compressTile(canvas.subarray(0, TILE_BYTES), tile)
    canvasPool.push(canvas)
    return bytes
  }
  return iterateConcurrently(listTiles(packing), encodeTile, { signal, concurrency: TILE_ENCODING_CONCURRENCY })
}

/** Writes the tiles, as many to a file as fit, and an index with the length and the checksum of each. */
export async function writeTiles(packing: Packing<Pyramid>, directory: string, signal: AbortSignal): Promise<TileSet> {
  const fileNames: string[] = []
  const indexWords: number[] = []
  const fileBuffer = Buffer.alloc(MAX_FILE_BYTES)
  let fileBytes = 0
  async function flushFile(): Promise<void> {
    fileNames.push(...(await writeImageFiles(directory, fileBuffer.subarray(0, fileBytes))))
    fileBytes = 0
  }
  for await (const tile of encodeTiles(packing, signal)) {
    if (fileBytes + tile.length > MAX_FILE_BYTES) await flushFile()
    fileBytes += tile.copy(fileBuffer, fileBytes)
    indexWords.push(tile.length, computeTileChecksum(tile))
  }
  await flushFile()
  const [indexName] = await writeImageFiles(directory, new Uint8Array(Uint32Array.from(indexWords).buffer))
  return { size: packing.size, index: indexName, files: fileNames }
}
