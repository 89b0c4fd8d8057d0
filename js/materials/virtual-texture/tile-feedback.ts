// Schedules texture feedback passes, which find the tiles that a mesh's views sample. A pass runs in slices between
// frames, and starts only if a camera or a cut has changed.
import type { TilesModule } from "../../bindings/tiles.ts"
import type { TileLevel } from "../../format/tile-layout.ts"
import type { View } from "../../render/view.ts"

/** The minimum time between the starts of two passes. */
const PASS_INTERVAL_MS = 120
/** The time for which one `update` continues a pass. */
const TIME_SLICE_MS = 1
/** A tile that would sharpen fewer pixels is not worth its bytes. */
const MIN_TILE_PIXEL_COUNT = 32

/** The view of an LOD class of instances has a `magnification`, which wasm/texture_feedback/feedback.h defines. */
type FeedbackView = View & { readonly magnification?: number }

/** The owner of a `TileFeedback`. */
export interface FeedbackSource {
  /** Returns the views that currently sample tiles. */
  listViews(): FeedbackView[]
  /** Returns the capacity of the tile cache. A change of it also starts a pass. */
  getMaxLayerCount(): number
}

/** The number of pixels that sample each tile or any finer tile under it, by tile index. */
type PixelCounts = Map<number, number>

/** Returns the tile indices by descending pixel count, so that every tile comes after the coarser tiles above it. */
function rankTiles(pixelCounts: PixelCounts): number[] {
  const entries = [...pixelCounts].filter(([, pixelCount]) => pixelCount >= MIN_TILE_PIXEL_COUNT)
  // A coarser tile has a lower index, which breaks ties.
  entries.sort(([tileA, pixelsA], [tileB, pixelsB]) => pixelsB - pixelsA || tileA - tileB)
  return entries.map(([tileIndex]) => tileIndex)
}

export class TileFeedback {
  readonly #module: TilesModule
  readonly #levels: TileLevel[]
  readonly #source: FeedbackSource
  /** The pass in progress. */
  #pass: Generator<void, PixelCounts> | undefined
  #passStartMs = Number.NEGATIVE_INFINITY
  /** The version at the start of the latest pass. A change during a pass thus causes another. */
  #version: number | undefined

  constructor(module: TilesModule, levels: TileLevel[], source: FeedbackSource) {
    this.#module = module
    this.#levels = levels
    this.#source = source
  }

  /** Whether a pass is in progress or required. */
  get isOutdated(): boolean {
    return !!this.#pass || this.#version !== this.#getVersion()
  }

  /** Requires another pass, even if no view changes. */
  invalidate(): void {
    this.#version = undefined
  }

  /** Starts or continues a pass. If it ends, returns the indices of the sampled tiles, highest priority first. */
  update(nowMs: number): number[] | undefined {
    if (nowMs - this.#passStartMs > PASS_INTERVAL_MS && !this.#pass && this.isOutdated) {
      this.#version = this.#getVersion()
      this.#pass = this.#measureViews()
      this.#passStartMs = nowMs
    }
    if (!this.#pass) return undefined
    const deadlineMs = performance.now() + TIME_SLICE_MS
    let step = this.#pass.next()
    while (!step.done && performance.now() <= deadlineMs) step = this.#pass.next()
    if (!step.done) return undefined
    this.#pass = undefined
    return rankTiles(step.value)
  }

  #getVersion(): number {
    let version = this.#source.getMaxLayerCount()
    for (const view of this.#source.listViews()) version += this.#module.getFeedbackVersion(view.handle)
    return version
  }

  /** Yields between the slices of a view's cut. */
  *#measureViews(): Generator<void, PixelCounts> {
    const levels = this.#levels
    const pixelCounts: PixelCounts = new Map()
    const addRequest = (requestLevel: number, row: number, column: number, pixelCount: number): void => {
      for (let level = requestLevel; level < levels.length; level++) {
        const { firstTileIndex, columnCount } = levels[level]
        const shift = level - requestLevel
        const tileIndex = firstTileIndex + (row >> shift) * columnCount + (column >> shift)
        pixelCounts.set(tileIndex, (pixelCounts.get(tileIndex) ?? 0) + pixelCount)
      }
    }
    for (const view of this.#source.listViews()) {
      let quadIndex = 0
      // The view may be disposed while the pass is suspended.
      while (this.#source.listViews().includes(view)) {
        quadIndex = this.#module.measureSlice(view.handle, quadIndex, view.magnification ?? 0, addRequest)
        if (quadIndex === 0) break
        yield
      }
    }
    return pixelCounts
  }
}
