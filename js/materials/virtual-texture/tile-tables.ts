// Creates the lookup tables with which shaders and texture feedback locate a texel of the virtual texture.
import { DataTexture, FloatType, RGBAFormat, Texture } from "three"
import { encodeTileMaps, type TileMap } from "../../bindings/tiles.ts"
import type { MaterialRecord, StreamedMap } from "../../format/manifest.ts"
import {
  getCoarsestImageLevel,
  MAPS_PER_ROW,
  SLOT_TABLE_WIDTH,
  TEXELS_PER_MAP,
  type TileLayout,
  type TileLevel,
} from "../../format/tile-layout.ts"
import type { TileTables } from "../../render/tile-store.ts"

/** The number of mip levels in a virtual texture of the maximum size. */
export const MAX_LEVEL_COUNT = 14

/** The tables that do not depend on the materials or the renderer. */
export type LookupTables = Omit<TileTables, "materials">

function createTileMap({ at, size, mean, transform = [1, 0, 0, 0, 1, 0] }: StreamedMap, levelCount: number): TileMap {
  const [width, height] = size
  const [red, green, blue] = mean
  return {
    uvToX: transform.slice(0, 3).map((coefficient) => coefficient * width),
    uvToY: transform.slice(3, 6).map((coefficient) => coefficient * height),
    left: at[0],
    top: at[1],
    width,
    height,
    coarsestLevel: getCoarsestImageLevel(size, levelCount),
    meanColor: (red << 16) | (green << 8) | blue,
  }
}

/** Returns one encoded `TileMap` for each material. */
export function createMapTable(records: MaterialRecord[], levels: TileLevel[]): Float32Array<ArrayBuffer> {
  return encodeTileMaps(records.map(({ streamedMap }) => streamedMap && createTileMap(streamedMap, levels.length)))
}

function createMapTexture(mapTable: Float32Array): DataTexture {
  const width = TEXELS_PER_MAP * MAPS_PER_ROW
  const floatsPerRow = 4 * width
  const rowCount = Math.ceil(mapTable.length / floatsPerRow)
  const texels = new Float32Array(rowCount * floatsPerRow)
  texels.set(mapTable)
  const texture = new DataTexture(texels, width, rowCount, RGBAFormat, FloatType)
  texture.needsUpdate = true
  return texture
}

/** Creates the tables of a virtual texture that has no resident tiles. */
export function createLookupTables(mapTable: Float32Array, { levels, tileCount }: TileLayout): LookupTables {
  const levelTable = new Int32Array(2 * MAX_LEVEL_COUNT)
  levelTable.set(levels.flatMap(({ firstTileIndex, columnCount }) => [firstTileIndex, columnCount]))
  return {
    slots: new Uint16Array(Math.ceil(tileCount / SLOT_TABLE_WIDTH) * SLOT_TABLE_WIDTH),
    maps: createMapTexture(mapTable),
    levels: levelTable,
    textureHandles: { tiles: new Texture(), slots: new Texture() },
  }
}
