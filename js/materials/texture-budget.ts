// Divides the texture part of a context's memory budget among the images and the tile caches of all its meshes.
import { MathUtils } from "three"
import type { ImageRecord, ImageSize } from "../format/manifest.ts"
import { LAYER_BYTES } from "../format/tile-layout.ts"
import type { StreamContext } from "../streaming/context.ts"

/** The fraction of the memory budget for images that are not streamed. */
const MAX_IMAGE_FRACTION = 0.5
/** The limit on an image's longer side starts at 2^16 texels, and is not reduced below `MIN_IMAGE_SIDE`. */
const MAX_IMAGE_SIDE_LOG2 = 16
const MIN_IMAGE_SIDE = 64

/** The bounds on the fraction of the memory budget for all tile caches together. */
const MIN_TILE_FRACTION = 0.125
const MAX_TILE_FRACTION = 0.4
/** Evicting pages reduces geometry to about this multiple of the core's memory, which cannot shrink. */
const GEOMETRY_BYTES_PER_CORE_BYTE = 1.45
/** The fraction of the memory budget that tiles always leave to geometry. */
const MIN_GEOMETRY_FRACTION = 0.25

/** A virtual texture, as the budget sees it. */
export interface TileConsumer {
  readonly requiredTileCount: number
}

/** Returns the GPU memory of an image: four bytes for each texel, and a third more for the mipmaps. */
export function getImageGpuBytes([width, height]: ImageSize): number {
  return Math.ceil((width * height * 4 * 4) / 3)
}

function limitImageSize([width, height]: ImageSize, maxSide: number): ImageSize {
  const scale = Math.min(maxSide / Math.max(width, height), 1)
  return [Math.max(Math.round(width * scale), 1), Math.max(Math.round(height * scale), 1)]
}

/** All images have the same limit on their longer side, so the result does not depend on the order of loading. */
export class TextureBudget {
  readonly tileConsumers = new Set<TileConsumer>()
  readonly #context: StreamContext
  readonly #images = new Set<ImageRecord>()
  /** The memory budget for which the next two fields were computed, or undefined if they are outdated. */
  #fittedBudgetBytes: number | undefined
  #maxImageSide = 0
  /** The GPU memory of all images, once they have loaded. */
  #imageBytes = 0

  constructor(context: StreamContext) {
    this.#context = context
  }

  addImage(image: ImageRecord): void {
    this.#images.add(image)
    this.#fittedBudgetBytes = undefined
  }

  removeImage(image: ImageRecord): void {
    this.#images.delete(image)
    this.#fittedBudgetBytes = undefined
  }

  /** Returns the size at which to decode an image. */
  getImageSize({ size }: ImageRecord): ImageSize {
    this.#fitImages()
    return limitImageSize(size, this.#maxImageSide)
  }

  /** Returns the limit, at least 1, on the layers in the tile cache of `consumer`. Active consumers get equal parts. */
  getMaxTileLayerCount(consumer: TileConsumer): number {
    let activeCount = 0
    for (const { requiredTileCount } of this.tileConsumers) if (requiredTileCount > 0) activeCount++
    // A mesh that requires no tiles retains its cache only until another mesh needs the memory.
    if (activeCount > 0 && consumer.requiredTileCount === 0) return 1

    this.#fitImages()
    const { memoryBudget, core } = this.#context
    const geometryBytes = Math.max(
      GEOMETRY_BYTES_PER_CORE_BYTE * core.memoryBytes,
      memoryBudget * MIN_GEOMETRY_FRACTION,
    )
    const freeFraction = 1 - (geometryBytes + this.#imageBytes) / memoryBudget
    const tileBytes = memoryBudget * MathUtils.clamp(freeFraction, MIN_TILE_FRACTION, MAX_TILE_FRACTION)
    return Math.max(Math.floor(tileBytes / Math.max(activeCount, 1) / LAYER_BYTES), 1)
  }

  /** Each step halves the memory of the largest images. Such coarse steps make it rare to decode an image again. */
  #fitImages(): void {
    const { memoryBudget } = this.#context
    if (this.#fittedBudgetBytes === memoryBudget) return
    this.#fittedBudgetBytes = memoryBudget
    for (let sideLog2 = MAX_IMAGE_SIDE_LOG2; ; sideLog2 -= 0.5) {
      this.#maxImageSide = Math.round(2 ** sideLog2)
      this.#imageBytes = 0
      for (const { size } of this.#images)
        this.#imageBytes += getImageGpuBytes(limitImageSize(size, this.#maxImageSide))
      if (this.#imageBytes <= memoryBudget * MAX_IMAGE_FRACTION || this.#maxImageSide <= MIN_IMAGE_SIDE) return
    }
  }
}

const budgets = new WeakMap<StreamContext, TextureBudget>()

/** Returns the texture budget of `context`, which the first call creates. */
export function getTextureBudget(context: StreamContext): TextureBudget {
  let budget = budgets.get(context)
  if (!budget) {
    budget = new TextureBudget(context)
    budgets.set(context, budget)
  }
  return budget
}
