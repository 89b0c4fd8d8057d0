// The renderer-specific part of a virtual texture.
import type { DataTexture, Material, Texture } from "three"

/** What a shader requires, besides the tiles, to locate a texel. */
export interface TileTables {
  /** The slot index plus one for each resident tile, and zero for the others, in rows of `SLOT_TABLE_WIDTH`. */
  slots: Uint16Array<ArrayBuffer>
  /** Three texels for each material, which locate its image, in rows of `MAPS_PER_ROW` materials. */
  maps: DataTexture
  /** The first tile index and the column count of each mip level. */
  levels: Int32Array
  /** The materials that take their color from tiles. */
  materials: Material[]
  /** Empty textures that are the values of the GLSL sampler uniforms. A WebGL store binds its own textures to them. */
  textureHandles: Record<"tiles" | "slots", Texture>
}

/** One renderer's copy of the resident tiles and of the slot table. */
export interface TileStore {
  readonly maxLayerCount: number
  /** Reallocates the tile array, and copies its first `retainedLayerCount` layers. */
  resize(layerCount: number, retainedLayerCount: number): void
  writeTile(bitmap: ImageBitmap, x: number, y: number, layerIndex: number): void
  /** Uploads one row of `TileTables.slots`. */
  writeSlotRow(rowIndex: number): void
  dispose(): void
}
