import { LAYER_BYTES, SLOT_TABLE_WIDTH, SLOTS_PER_LAYER, STORED_TILE_SIZE } from "../../format/tile-layout.ts"
import type { TileStore } from "../../render/tile-store.ts"

/** A layer is a square of 2 x 2 slots. */
const SLOTS_PER_ROW = 2

/** Assigns tiles to the slots of a `TileStore`, and evicts the least recently required tile when it is full. */
export class TileCache {
  layerCount = 0
  /** The slot index plus one for each resident tile, and zero for the others. */
  readonly #slotTable: Uint16Array
  /** The tile index in each slot. */
  readonly #slotTiles: (number | undefined)[] = []
  #store: TileStore | undefined

  /** `slotTable` is `TileTables.slots`, which the cache keeps current. */
  constructor(slotTable: Uint16Array) {
    this.#slotTable = slotTable
  }

  get gpuBytes(): number {
    return this.#store ? this.layerCount * LAYER_BYTES + this.#slotTable.byteLength : 0
  }

  /** The device's limit on `layerCount`. */
  get maxLayerCount(): number {
    return this.#store?.maxLayerCount ?? 1
  }

  isResident(tileIndex: number): boolean {
    return this.#slotTable[tileIndex] !== 0
  }

  /** Starts to use `store`. The cache must be new or closed. */
  open(store: TileStore): void {
    this.#store = store
  }

  /** Disposes the store and empties the cache. */
  close(): void {
    this.#store?.dispose()
    this.#store = undefined
    this.#slotTable.fill(0)
    this.#slotTiles.length = 0
    this.layerCount = 0
  }

  /** The tiles in the layers that remain stay resident. */
  resize(layerCount: number): void {
    for (let slot = layerCount * SLOTS_PER_LAYER; slot < this.layerCount * SLOTS_PER_LAYER; slot++) this.#evict(slot)
    this.#store?.resize(layerCount, Math.min(layerCount, this.layerCount))
    this.layerCount = layerCount
  }

  /**
   * Uploads a tile to a free slot, or else over the tile with the lowest value in `lastRequiredPassIds`. Returns false
   * if no resident tile has a lower value than this one.
   */
  insert(tileIndex: number, bitmap: ImageBitmap, lastRequiredPassIds: Uint32Array): boolean {
    const slot = this.#findSlot(lastRequiredPassIds[tileIndex], lastRequiredPassIds)
    if (slot === undefined) return false
    const x = (slot % SLOTS_PER_ROW) * STORED_TILE_SIZE
    const y = Math.floor((slot % SLOTS_PER_LAYER) / SLOTS_PER_ROW) * STORED_TILE_SIZE
    this.#store?.writeTile(bitmap, x, y, Math.floor(slot / SLOTS_PER_LAYER))
    this.#evict(slot)
    this.#slotTiles[slot] = tileIndex
    this.#writeTableEntry(tileIndex, slot + 1)
    return true
  }

  #findSlot(passId: number, lastRequiredPassIds: Uint32Array): number | undefined {
    let oldestSlot: number | undefined
    let oldestPassId = passId
    for (let slot = 0; slot < this.layerCount * SLOTS_PER_LAYER; slot++) {
      const tileIndex = this.#slotTiles[slot]
      if (tileIndex === undefined) return slot
      if (lastRequiredPassIds[tileIndex] < oldestPassId) {
        oldestSlot = slot
        oldestPassId = lastRequiredPassIds[tileIndex]
      }
    }
    return oldestSlot
  }

  #evict(slot: number): void {
    const tileIndex = this.#slotTiles[slot]
    if (tileIndex === undefined) return
    this.#slotTiles[slot] = undefined
    this.#writeTableEntry(tileIndex, 0)
  }

  #writeTableEntry(tileIndex: number, entry: number): void {
    this.#slotTable[tileIndex] = entry
    this.#store?.writeSlotRow(Math.floor(tileIndex / SLOT_TABLE_WIDTH))
  }
}
