// Keeps the tiles that a build's views sample resident on the GPU, within its part of the memory budget.
import { TilesModule } from "../../bindings/tiles.ts"
import type { TileSet } from "../../format/manifest.ts"
import { getTileLayout, LAYER_BYTES, SLOTS_PER_LAYER, type TileLevel } from "../../format/tile-layout.ts"
import type { GpuArena } from "../../render/gpu-arena.ts"
import type { GpuBuffers } from "../../render/gpu-buffers.ts"
import type { MeshViews } from "../../render/render-asset.ts"
import type { RendererAdapter } from "../../render/renderer-adapter.ts"
import type { RenderableMesh, View } from "../../render/view.ts"
import { IDLE_TIMEOUT_MS } from "../../render/view-set.ts"
import type { Asset } from "../../streaming/asset.ts"
import type { Updatable } from "../../streaming/context.ts"
import { getTextureBudget, type TextureBudget, type TileConsumer } from "../texture-budget.ts"
import { TileCache } from "./tile-cache.ts"
import { type FeedbackSource, TileFeedback } from "./tile-feedback.ts"
import { TileLoader } from "./tile-loader.ts"
import { TileShader } from "./tile-shader.ts"
import { createLookupTables, createMapTable, type LookupTables } from "./tile-tables.ts"

/** A cache that must grow waits this long for pages and other caches to free memory, which they may be unable to do. */
const GROWTH_TIMEOUT_MS = 500
/** The cache grows to this multiple of the required size, because growing copies every layer. */
const GROWTH_FACTOR = 1.15
/** The estimate of a tile's upload time is the maximum of recent uploads. It decays by this factor with each tile. */
const UPLOAD_ESTIMATE_DECAY = 0.8

export class VirtualTexture implements Updatable, TileConsumer, FeedbackSource {
  readonly shader: TileShader
  /** The number of tiles that the latest feedback pass requires. */
  requiredTileCount = 0
  readonly #asset: Asset
  readonly #gpuArena: GpuArena
  readonly #budget: TextureBudget
  readonly #tables: LookupTables
  readonly #cache: TileCache
  readonly #loader: TileLoader
  /** The mesh and its clones, by their views. */
  readonly #meshes = new Map<MeshViews, RenderableMesh>()
  /** Undefined until the wasm module has loaded, and after disposal. */
  #feedback: TileFeedback | undefined
  #feedbackPassId = 0
  /** For each tile, the latest feedback pass that required it. */
  readonly #lastRequiredPassIds: Uint32Array
  /** The required tiles that are not resident, including abandoned ones, highest priority first. */
  #missingTiles: number[] = []
  /** The arena's buffers when the cache was opened. They are replaced when the renderer or its context changes. */
  #arenaBuffers: GpuBuffers | undefined
  #lastPassMs = 0
  #lastUploadFrameId = -1
  #uploadBudgetMs = 0
  #estimatedUploadMs = 0
  #wasUploadDeferred = false
  /** The time since which the cache has been too small for the required tiles. */
  #undersizedSinceMs: number | undefined
  #isDisposed = false

  constructor(asset: Asset, gpuArena: GpuArena, tileSet: TileSet) {
    const layout = getTileLayout(tileSet.size)
    const mapTable = createMapTable(asset.manifest.materials ?? [], layout.levels)
    this.#asset = asset
    this.#gpuArena = gpuArena
    this.#budget = getTextureBudget(asset.context)
    this.#tables = createLookupTables(mapTable, layout)
    this.#cache = new TileCache(this.#tables.slots)
    this.#loader = new TileLoader(asset, tileSet, layout.tileCount, () => this.#requestTiles())
    this.#lastRequiredPassIds = new Uint32Array(layout.tileCount)
    this.shader = new TileShader(this.#tables)
    this.#budget.tileConsumers.add(this)
    asset.context.updatables.add(this)
    void this.#loadFeedback(mapTable, layout.levels)
  }

  get gpuBytes(): number {
    return this.#cache.gpuBytes
  }

  get isLoading(): boolean {
    if (this.#meshes.size === 0 || !this.#isCacheOpen) return false
    return !this.#feedback || !this.#missingTiles.every(this.#loader.isAbandoned) || this.#feedback.isOutdated
  }

  /** Whether a required tile has failed permanently. */
  get hasFailed(): boolean {
    return this.#meshes.size > 0 && this.#missingTiles.some(this.#loader.isAbandoned)
  }

  /** Runs in each pass of a mesh. It opens the cache on the adapter's renderer, and uploads tiles once in a frame. */
  onPass(adapter: RendererAdapter, views: MeshViews, mesh: RenderableMesh): void {
    if (!this.#meshes.has(views)) this.#asset.context.scheduleUpdate()
    this.#meshes.set(views, mesh)
    this.#reopenCache()
    this.#lastPassMs = performance.now()
    this.#uploadBudgetMs = mesh.landingBudgetMs
    // three.js binds a material's textures once in a render, and an upload may replace the tile texture.
    if (adapter.frameId === this.#lastUploadFrameId || views.boundView?.isShadow) return
    this.#lastUploadFrameId = adapter.frameId
    this.#uploadTiles()
  }

  update(nowMs: number): boolean {
    this.#reopenCache()
    if (!this.#isCacheOpen) return false
    const sampledTiles = this.#feedback?.update(nowMs)
    if (sampledTiles) this.#applyFeedback(sampledTiles)
    if (nowMs - this.#lastPassMs > IDLE_TIMEOUT_MS) this.#uploadTiles()
    // An application that renders on demand must render another frame, which then uploads the tiles.
    else if (this.#loader.decodedTiles.size > 0) this.#asset.notifyChange()
    this.#requestTiles()
    return this.isLoading
  }

  removeUnusedViews(): void {
    for (const meshViews of this.#meshes.keys()) if (meshViews.views.length === 0) this.#meshes.delete(meshViews)
  }

  listViews(): View[] {
    const samplingViews: View[] = []
    for (const [{ views }, { material }] of this.#meshes)
      if ([material].flat().some(this.shader.samplesTiles))
        samplingViews.push(...views.filter(({ isShadow }) => !isShadow))
    return samplingViews
  }

  getMaxLayerCount(): number {
    return Math.min(this.#budget.getMaxTileLayerCount(this), this.#cache.maxLayerCount)
  }

  dispose(): void {
    this.#isDisposed = true
    this.#arenaBuffers = undefined
    this.#feedback = undefined
    this.#asset.context.updatables.delete(this)
    this.#budget.tileConsumers.delete(this)
    this.shader.dispose()
    this.#loader.dispose()
    this.#cache.close()
    this.#tables.maps.dispose()
  }

  get #isCacheOpen(): boolean {
    return !!this.#arenaBuffers && this.#arenaBuffers === this.#gpuArena.buffers
  }

  readonly #isRequired = (tileIndex: number): boolean => this.#lastRequiredPassIds[tileIndex] === this.#feedbackPassId

  async #loadFeedback(mapTable: Float32Array, levels: TileLevel[]): Promise<void> {
    const module = await TilesModule.create(this.#asset.core, mapTable)
    if (this.#isDisposed) return
    this.#feedback = new TileFeedback(module, levels, this)
    this.#asset.context.scheduleUpdate()
  }

  /** Moves the cache to the arena's renderer and context, if those have changed. */
  #reopenCache(): void {
    const { adapter, buffers } = this.#gpuArena
    if (!adapter || !buffers || this.#isCacheOpen) return
    this.#arenaBuffers = buffers
    this.#cache.close()
    this.#cache.open(adapter.createTileStore({ ...this.#tables, materials: this.shader.listMaterials() }))
    this.#feedback?.invalidate()
    this.#asset.context.scheduleUpdate()
  }

  /** Requires as many of `sampledTiles`, which are in order of descending priority, as the budget allows. */
  #applyFeedback(sampledTiles: number[]): void {
    const storedTiles = sampledTiles.filter((tileIndex) => this.#loader.hasTile(tileIndex))
    // The budget depends on whether this count is zero.
    this.requiredTileCount = storedTiles.length
    const maxLayerCount = this.getMaxLayerCount()
    const requiredTiles = storedTiles.slice(0, maxLayerCount * SLOTS_PER_LAYER)
    this.requiredTileCount = requiredTiles.length
    this.#feedbackPassId++
    for (const tileIndex of requiredTiles) this.#lastRequiredPassIds[tileIndex] = this.#feedbackPassId
    if (this.#cache.layerCount > maxLayerCount) {
      this.#cache.resize(maxLayerCount)
      this.#asset.notifyChange()
    }
    this.#missingTiles = requiredTiles.filter((tileIndex) => !this.#cache.isResident(tileIndex))
    this.#loader.cancelObsolete(this.#isRequired)
    // The budgets of other meshes may have changed.
    this.#asset.context.scheduleUpdate()
  }

  #requestTiles(): void {
    // A listener of the mesh may have disposed it during this update.
    if (this.#isDisposed) return
    const loader = this.#loader
    this.#missingTiles = this.#missingTiles.filter((tile) => !this.#cache.isResident(tile) && loader.hasTile(tile))
    const loadableTiles = this.#missingTiles.filter((tile) => !loader.isAbandoned(tile))
    loader.requestTiles(loadableTiles)
    if (loadableTiles.length > 0) this.#asset.context.scheduleUpdate()
  }

  /** Grows the cache into the free part of the memory budget. That causes pages to be evicted, which frees more. */
  #growCache(nowMs: number): void {
    const { context } = this.#asset
    const cache = this.#cache
    const requiredLayerCount = Math.ceil(this.requiredTileCount / SLOTS_PER_LAYER)
    if (requiredLayerCount > cache.layerCount) {
      this.#undersizedSinceMs ??= nowMs
      const hasTimedOut = nowMs - this.#undersizedSinceMs > GROWTH_TIMEOUT_MS
      const freeLayerCount = Math.floor((context.memoryBudget - context.memoryBytes) / LAYER_BYTES)
      const allowedLayerCount = Math.max(cache.layerCount + freeLayerCount, hasTimedOut ? requiredLayerCount : 1)
      const paddedLayerCount = Math.min(Math.ceil(requiredLayerCount * GROWTH_FACTOR), this.getMaxLayerCount())
      const layerCount = Math.min(Math.max(paddedLayerCount, requiredLayerCount), allowedLayerCount)
      if (layerCount > cache.layerCount) cache.resize(layerCount)
    }
    if (requiredLayerCount <= cache.layerCount) this.#undersizedSinceMs = undefined
  }

  /** Uploads the decoded tiles that are still required, and discards the others. */
  #uploadTiles(): void {
    const { decodedTiles } = this.#loader
    if (decodedTiles.size === 0 || !this.#isCacheOpen) return
    for (const [tileIndex, bitmap] of decodedTiles) {
      const needsUpload = this.#isRequired(tileIndex) && !this.#cache.isResident(tileIndex)
      if (needsUpload && !this.#tryUploadTile(tileIndex, bitmap)) return
      decodedTiles.delete(tileIndex)
      bitmap.close()
    }
  }

  /** Returns false if the frame has no time left or the cache has no slot. */
  #tryUploadTile(tileIndex: number, bitmap: ImageBitmap): boolean {
    const { context } = this.#asset
    // Geometry may use the entire budget of every frame, so an upload is never deferred twice in a row.
    const hasTime = context.hasUploadTime(this.#estimatedUploadMs, this.#uploadBudgetMs)
    this.#wasUploadDeferred = !hasTime && !this.#wasUploadDeferred
    if (this.#wasUploadDeferred) return false

    const startMs = performance.now()
    this.#growCache(startMs)
    if (!this.#cache.insert(tileIndex, bitmap, this.#lastRequiredPassIds)) return false
    const elapsedMs = performance.now() - startMs
    this.#estimatedUploadMs = Math.max(elapsedMs, this.#estimatedUploadMs * UPLOAD_ESTIMATE_DECAY)
    context.recordUpload(elapsedMs)
    this.#asset.notifyChange()
    return true
  }
}
