import { type CoreInstance, decodeJobs, instantiateCore } from "./core-instance.ts"
import { type CoreStats, readStats } from "./core-stats.ts"
import {
  type AssetSettings,
  type CoreRequest,
  type LoadProgress,
  type RayHit,
  readHits,
  readProgress,
  readRequest,
  readUploadBatch,
  readVertexAttribute,
  readWeldedMesh,
  type UploadBatch,
  type VertexAttribute,
  type ViewSettings,
  type WeldedMesh,
  writeAssetSettings,
  writeViewSettings,
} from "./core-structs.ts"
import { type CameraDef, getCoordinates, type Point, type RayDef, writeCamera, writeRay } from "./geometry.ts"
import * as layout from "./layout.ts"
import type { Address } from "./memory-view.ts"

export type { CoreStats, NetworkStats } from "./core-stats.ts"
export type {
  AssetSettings,
  CoreRequest,
  LoadProgress,
  RayHit,
  UploadBatch,
  VertexAttribute,
  ViewSettings,
  WeldedMesh,
} from "./core-structs.ts"
export type { CameraDef, RayDef } from "./geometry.ts"

export type AssetHandle = Address
export type ViewHandle = Address
export type QueryHandle = Address

/** The constant properties of an asset in the core. */
export interface AssetInfo {
  readonly handle: AssetHandle
  /** The `assetId` of its requests. */
  readonly id: number
  readonly materialCount: number
  /** The vertex attributes that the build has. The first is the position. */
  readonly attributes: readonly VertexAttribute[]
}

/**
 * One instance of the core module, which makes every streaming decision and performs no I/O.
 *
 * A method named `view...` that returns a typed array returns a view of the module's memory, which is valid until the
 * next call. The methods that a still frame calls allocate nothing.
 */
export class Core {
  /** For the wrapper of the tile feedback module, which works in the core's memory. */
  readonly instance: CoreInstance
  readonly #exports: CoreInstance["exports"]

  static async create(module: WebAssembly.Module): Promise<Core> {
    return new Core(await instantiateCore(module))
  }

  private constructor(instance: CoreInstance) {
    this.instance = instance
    this.#exports = instance.exports
  }

  /** The size of the module's memory, which never shrinks. */
  get memoryBytes(): number {
    return this.instance.memory.uint8.length
  }

  /**
   * Sets the clock and the memory budget. `externalBytes` is the part of the budget that is in use outside the core.
   */
  setTime(nowMs: number, budgetBytes: number, externalBytes: number): void {
    this.#exports.setTime(nowMs, budgetBytes, externalBytes)
  }

  /** Creates an asset and decodes the pages in its head file. Returns undefined if `head` is not a valid head file. */
  createAsset(head: Uint8Array, settings: AssetSettings): AssetInfo | undefined {
    const { instance } = this
    this.#exports.writeDefaultAssetSettings(instance.argumentBlock)
    writeAssetSettings(instance.memory, instance.argumentBlock, settings)
    const materialCount = instance.memory.getUint32(instance.argumentBlock, layout.ASSET_SETTINGS_MATERIAL_COUNT)
    const handle = this.#exports.createAsset(instance.argumentBlock, instance.writeInput(head), head.length)
    if (!handle) return undefined
    const attributes: VertexAttribute[] = []
    for (let stream = 0; stream < layout.STREAM_COUNT; stream++) {
      const format = this.#exports.getVertexStreamFormat(handle, stream)
      if (format) attributes.push(readVertexAttribute(instance.memory, format))
    }
    return { handle, id: this.#exports.getAssetId(handle), materialCount, attributes }
  }

  /** Also destroys the asset's views and queries. The caller must abort its requests. */
  destroyAsset(asset: AssetHandle): void {
    this.#exports.destroyAsset(asset)
  }

  /** Changes the two asset settings that may change after creation. */
  configureAsset(asset: AssetHandle, isUniformLodReduction: boolean, protectMs: number): void {
    this.#exports.configureAsset(asset, isUniformLodReduction, protectMs)
  }

  /** Restricts refinement and drawing to what intersects this box or another clip box. */
  addClipBox(asset: AssetHandle, center: Point, halfSize: Point): void {
    const { memory, argumentBlock } = this.instance
    memory.setFloat32s(argumentBlock, layout.BOX_CENTER, getCoordinates(center))
    memory.setFloat32s(argumentBlock, layout.BOX_HALF_SIZE, getCoordinates(halfSize))
    this.#exports.addClipBox(asset, argumentBlock)
  }

  /** Returns the simplification error of every group whose directory block has been loaded. */
  getGroupErrors(asset: AssetHandle): Float32Array<ArrayBuffer> {
    return new Float32Array(this.#viewWords(this.#exports.getGroupErrors(asset)).slice().buffer)
  }

  getProgress(asset: AssetHandle): LoadProgress {
    const progress = this.#exports.getProgress(asset)
    return readProgress(this.instance.memory, progress)
  }

  /** Without a view, the counts of clusters, triangles and rebuilds are zero. */
  getStats(asset: AssetHandle, view: ViewHandle = 0): CoreStats {
    const stats = this.#exports.getStats(asset, view)
    return readStats(this.instance.memory, stats)
  }

  createView(asset: AssetHandle): ViewHandle {
    return this.#exports.createView(asset)
  }

  destroyView(view: ViewHandle): void {
    this.#exports.destroyView(view)
  }

  /** Sets the `MATERIAL_` flags of the first `flags.length` materials. */
  setMaterialFlags(view: ViewHandle, flags: Uint8Array): void {
    const address = this.#exports.getMaterialFlags(view)
    this.instance.memory.uint8.set(flags, address)
  }

  /**
   * Sets the camera and settings for the next `updateView`. Returns whether they differ from the view's current ones.
   */
  defineView(view: ViewHandle, camera: CameraDef, settings: ViewSettings): boolean {
    const { memory, argumentBlock } = this.instance
    memory.setFloat64s(argumentBlock, layout.VIEW_ARGUMENTS_VIEW_MATRIX, camera.viewMatrix)
    writeCamera(memory, argumentBlock + layout.VIEW_ARGUMENTS_DEF_CAMERA, camera)
    writeViewSettings(memory, argumentBlock + layout.VIEW_ARGUMENTS_DEF_SETTINGS, settings)
    return this.#exports.defineView(view, argumentBlock) !== 0
  }

  /** Updates the view with the arguments of the last `defineView`. Returns whether its draw list changed. */
  updateView(view: ViewHandle): boolean {
    return this.#exports.updateView(view) !== 0
  }

  /** Updates the view with its current camera and settings. Returns whether its draw list changed. */
  updateIdleView(view: ViewHandle): boolean {
    return this.#exports.updateIdleView(view) !== 0
  }

  /** Keeps the cut, but rebuilds the draw list if the arena was compacted. Returns whether the draw list changed. */
  refreshDrawList(view: ViewHandle): boolean {
    return this.#exports.refreshDrawList(view) !== 0
  }

  /**
   * Pins the pages of the view's cut, and requests no others, until its next update. Returns false if that changes
   * nothing.
   */
  freezeView(view: ViewHandle): boolean {
    return this.#exports.freezeView(view) !== 0
  }

  /** Returns whether an update with the same camera has work to do, now or once the camera is at rest. */
  needsViewUpdate(view: ViewHandle): boolean {
    return this.#exports.needsViewUpdate(view) !== 0
  }

  /** Returns the end of each material's index range, followed by the indices. */
  viewDrawIndices(view: ViewHandle): Uint32Array<ArrayBuffer> {
    return this.#viewWords(this.#exports.getDrawIndices(view))
  }

  /** Returns the end of each material's draw ranges, then each range's index count, then each range's byte offset. */
  viewDrawRanges(view: ViewHandle): Uint32Array<ArrayBuffer> {
    return this.#viewWords(this.#exports.getDrawRanges(view))
  }

  /** Returns the end of each material's index range, followed by a `ClusterRecord` for each drawn cluster. */
  viewClusterRecords(view: ViewHandle): Uint32Array<ArrayBuffer> {
    return this.#viewWords(this.#exports.getClusterRecords(view))
  }

  /**
   * Calls `upload` for each drawn page whose indices are not yet in the index buffer of the draw mode "ranges". They
   * belong at `firstIndex`, and the array is valid only during that call.
   */
  takePageIndices(view: ViewHandle, upload: (firstIndex: number, indices: Uint32Array) => void): void {
    let page = this.#exports.takePageIndices(view, 0)
    while (page) {
      const { memory } = this.instance
      const nextRangeIndex = memory.getUint32(page, layout.PAGE_INDICES_NEXT_RANGE_INDEX)
      const indices = memory.viewArrayAsUint32(page + layout.PAGE_INDICES_INDICES)
      upload(memory.getUint32(page, layout.PAGE_INDICES_FIRST_INDEX), indices)
      page = this.#exports.takePageIndices(view, nextRangeIndex)
    }
  }

  /** Returns the drawn triangles, not indexed, with linear RGBA colors. `color` is a `DEBUG_COLOR_` constant. */
  buildDebugMesh(view: ViewHandle, color: number): { positions: Float32Array; colors: Uint8Array } {
    const { buffer } = this.#copyBytes(this.#exports.buildDebugMesh(view, color))
    const vertexCount = buffer.byteLength / (layout.POSITION_BYTES + 4)
    return {
      positions: new Float32Array(buffer, 0, vertexCount * 3),
      colors: new Uint8Array(buffer, vertexCount * layout.POSITION_BYTES),
    }
  }

  /**
   * Makes about `maxBytes` of decoded pages resident, highest priority first. Returns undefined if nothing can be done
   * now.
   */
  stageUpload(asset: AssetHandle, maxBytes: number): UploadBatch | undefined {
    const batch = this.#exports.stageUpload(asset, maxBytes)
    return batch ? readUploadBatch(this.instance.memory, batch) : undefined
  }

  /** Passes all resident pages to `upload`, in batches of about `maxBytes`, to fill new GPU buffers. */
  stageResidentPages(asset: AssetHandle, maxBytes: number, upload: (batch: UploadBatch) => void): void {
    let pageIndex = 0
    do {
      const batch = this.#exports.stageResidentPages(asset, pageIndex, maxBytes)
      const { memory } = this.instance
      pageIndex = memory.getUint32(batch, layout.UPLOAD_BATCH_NEXT_PAGE_INDEX)
      upload(readUploadBatch(memory, batch))
    } while (pageIndex > 0)
  }

  /** Returns whether decoded pages are waiting for `stageUpload`, or the arena should shrink. */
  isUploadPending(asset: AssetHandle): boolean {
    return this.#exports.isUploadPending(asset) !== 0
  }

  /** Returns the request of highest priority, which then counts as in flight, or undefined if none may start. */
  startNextRequest(): CoreRequest | undefined {
    const request = this.#exports.startNextRequest()
    return request ? readRequest(this.instance.memory, request) : undefined
  }

  /** Returns the id of a request that the core has dropped and the caller must abort, or 0. */
  abortNextRequest(): number {
    return this.#exports.abortNextRequest()
  }

  /** Passes the next bytes of a request's range to the core. */
  receiveBytes(requestId: number, bytes: Uint8Array): void {
    this.#exports.receiveBytes(requestId, this.instance.writeInput(bytes), bytes.length)
  }

  /**
   * Ends a request with an `OUTCOME_` constant, and returns the outcome as corrected by the bytes that were received.
   * The asset starts no request for `retryAfterMs`.
   */
  finishRequest(requestId: number, outcome: number, retryAfterMs = 0): number {
    return this.#exports.finishRequest(requestId, outcome, retryAfterMs)
  }

  /** Returns the highest priority of the pages and blocks in a request. */
  getRequestPriority(requestId: number): number {
    return this.#exports.getRequestPriority(requestId)
  }

  /** Returns the sum of the priorities in a request, divided by its length. */
  getRequestPriorityPerByte(requestId: number): number {
    return this.#exports.getRequestPriorityPerByte(requestId)
  }

  /** Removes about `maxBytes` of downloaded pages from the decode queue. Returns undefined if it is empty. */
  takeDecodeJobs(asset: AssetHandle, maxBytes: number): Uint8Array<ArrayBuffer> | undefined {
    const jobs = this.#exports.takeDecodeJobs(asset, maxBytes)
    return jobs ? this.#copyBytes(jobs) : undefined
  }

  /** Decodes jobs on this thread, as a worker would. */
  decodeJobs(jobs: Uint8Array): Uint8Array<ArrayBuffer> {
    return decodeJobs(this.instance, jobs)
  }

  /** Adds the output of `decodeJobs` to the upload queues. Pages of a destroyed asset are ignored. */
  acceptDecodedPages(pages: Uint8Array): void {
    this.#exports.acceptDecodedPages(this.instance.writeInput(pages), pages.length)
  }

  /** Intersects a model-space ray with the view's cut, or without a view, with the finest resident pages. */
  raycast(asset: AssetHandle, view: ViewHandle | undefined, ray: RayDef): RayHit[] {
    const hits = this.#exports.raycast(asset, view ?? 0, this.#writeRay(ray))
    return readHits(this.instance.memory, hits)
  }

  /** Requests the finest pages along a model-space ray, regardless of the views and the budget. */
  createRayQuery(asset: AssetHandle, ray: RayDef): QueryHandle {
    return this.#exports.createRayQuery(asset, this.#writeRay(ray))
  }

  /** Requests the pages of a surface within `maxDeviation` of the source, regardless of the views and the budget. */
  createSurfaceQuery(asset: AssetHandle, maxDeviation: number): QueryHandle {
    return this.#exports.createSurfaceQuery(asset, maxDeviation)
  }

  /** Returns a `QUERY_` constant. */
  getQueryState(query: QueryHandle): number {
    return this.#exports.getQueryState(query)
  }

  /** Returns the hits of a ray query whose state is `QUERY_READY`. */
  getQueryHits(query: QueryHandle): RayHit[] {
    const hits = this.#exports.getQueryHits(query)
    return readHits(this.instance.memory, hits)
  }

  /**
   * Returns the mesh of a surface query whose state is `QUERY_READY`. `mode` is a `WELD_` constant. Call it only once.
   */
  weldQuery(query: QueryHandle, asset: AssetInfo, mode: number): WeldedMesh {
    const mesh = this.#exports.weldQuery(query, mode)
    const attributes = mode === layout.WELD_POSITIONS_ONLY ? asset.attributes.slice(0, 1) : asset.attributes
    return readWeldedMesh(this.instance.memory, mesh, asset.materialCount, attributes)
  }

  destroyQuery(query: QueryHandle): void {
    this.#exports.destroyQuery(query)
  }

  #writeRay(ray: RayDef): Address {
    const { memory, argumentBlock } = this.instance
    writeRay(memory, argumentBlock, ray)
    return argumentBlock
  }

  #viewWords(array: Address): Uint32Array<ArrayBuffer> {
    return this.instance.memory.viewArrayAsUint32(array)
  }

  #copyBytes(array: Address): Uint8Array<ArrayBuffer> {
    return this.instance.memory.viewArrayAsUint8(array).slice()
  }
}
