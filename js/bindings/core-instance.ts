// The raw exports of the core module, and page decoding. A decode worker bundles only this, without the `Core` class.
import type { Address } from "./memory-view.ts"
import { type CommonExports, WasmInstance } from "./wasm-instance.ts"

/** The functions of wasm/bindings/core_exports.c. */
export interface CoreExports extends CommonExports {
  createContext(randomSeed: number): void
  setTime(nowMs: number, budgetBytes: number, externalBytes: number): void

  writeDefaultAssetSettings(settings: Address): void
  createAsset(settings: Address, head: Address, length: number): Address
  destroyAsset(asset: Address): void
  getAssetId(asset: Address): number
  getVertexStreamFormat(asset: Address, stream: number): Address
  configureAsset(asset: Address, isUniformLodReduction: boolean, protectMs: number): void
  addClipBox(asset: Address, box: Address): void
  getGroupErrors(asset: Address): Address
  getProgress(asset: Address): Address
  getStats(asset: Address, view: Address): Address

  createView(asset: Address): Address
  destroyView(view: Address): void
  getMaterialFlags(view: Address): Address
  defineView(view: Address, viewArguments: Address): number
  updateView(view: Address): number
  updateIdleView(view: Address): number
  refreshDrawList(view: Address): number
  freezeView(view: Address): number
  needsViewUpdate(view: Address): number
  getDrawIndices(view: Address): Address
  getDrawRanges(view: Address): Address
  getClusterRecords(view: Address): Address
  takePageIndices(view: Address, firstRangeIndex: number): Address
  buildDebugMesh(view: Address, color: number): Address

  stageUpload(asset: Address, maxBytes: number): Address
  stageResidentPages(asset: Address, firstPageIndex: number, maxBytes: number): Address
  isUploadPending(asset: Address): number

  startNextRequest(): Address
  abortNextRequest(): number
  receiveBytes(requestId: number, bytes: Address, length: number): void
  finishRequest(requestId: number, outcome: number, retryAfterMs: number): number
  getRequestPriority(requestId: number): number
  getRequestPriorityPerByte(requestId: number): number

  takeDecodeJobs(asset: Address, maxBytes: number): Address
  decodeJobs(jobs: Address, length: number): Address
  acceptDecodedPages(pages: Address, length: number): void

  raycast(asset: Address, view: Address, ray: Address): Address
  createRayQuery(asset: Address, ray: Address): Address
  createSurfaceQuery(asset: Address, maxDeviation: number): Address
  getQueryState(query: Address): number
  getQueryHits(query: Address): Address
  weldQuery(query: Address, mode: number): Address
  destroyQuery(query: Address): void
}

export type CoreInstance = WasmInstance<CoreExports>

export async function instantiateCore(module: WebAssembly.Module): Promise<CoreInstance> {
  const instance = new WasmInstance<CoreExports>(await WebAssembly.instantiate(module))
  instance.exports.createContext(Math.random() * 2 ** 32)
  return instance
}

/**
 * Decodes a batch of jobs from any instance of the core, and returns a copy of the pages for that instance to accept.
 */
export function decodeJobs(instance: CoreInstance, jobs: Uint8Array): Uint8Array<ArrayBuffer> {
  const pages = instance.exports.decodeJobs(instance.writeInput(jobs), jobs.length)
  return instance.memory.viewArrayAsUint8(pages).slice()
}
