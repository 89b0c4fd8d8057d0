import { createCorruptFileError, createDisposedError, type StreamError } from "../net/stream-error.ts"
import type { QueryMonitor } from "../picking/queries.ts"
import type { MaterialSet } from "../render/render-asset.ts"
import type { ViewSet } from "../render/view-set.ts"
import type { Asset, AssetListener } from "../streaming/asset.ts"
import type { Updatable } from "../streaming/context.ts"
import type { MeshEvents } from "./events.ts"

type MeshEvent = { [Type in keyof MeshEvents]: { type: Type } & MeshEvents[Type] }[keyof MeshEvents]

interface PendingWait {
  /** Returns whether the wait is over. If it throws, the wait rejects. */
  isDone(): boolean
  resolve(): void
  reject(error: unknown): void
}

/** Keeps a mesh streaming between frames, and dispatches its events. It holds the mesh's reference to the asset. */
export class LoadMonitor implements Updatable, AssetListener, QueryMonitor {
  readonly #asset: Asset
  readonly #viewSet: ViewSet
  readonly #materialSet: MaterialSet
  readonly #pendingWaits = new Set<PendingWait>()
  #isDisposed = false
  #hasImageChanged = false
  // The state at the last update.
  #isSettled = false
  #hasFailed = false
  #residentCount = 0
  #totalCount = 0
  #undecodableCount = 0

  constructor(viewSet: ViewSet, materialSet: MaterialSet) {
    const { asset } = viewSet
    this.#asset = asset
    this.#viewSet = viewSet
    this.#materialSet = materialSet
    asset.addListener(this)
    asset.context.updatables.add(this)
    asset.context.scheduleUpdate()
  }

  get isDisposed(): boolean {
    return this.#isDisposed
  }

  /** Calls `isDone` immediately, and then between frames. Rejects if it throws, or if the mesh is disposed. */
  waitUntil(isDone: () => boolean): Promise<void> {
    return new Promise((resolve, reject) => {
      if (isDone()) {
        resolve()
        return
      }
      this.#pendingWaits.add({ isDone, resolve, reject })
      this.#asset.context.scheduleUpdate()
    })
  }

  waitUntilSettled(): Promise<void> {
    // The state is stale at the first check, because the camera may have moved since the last update.
    let isFirstCheck = true
    return this.waitUntil(() => {
      if (isFirstCheck) {
        isFirstCheck = false
        return false
      }
      if (this.#hasFailed) throw this.#asset.getFailureReason()
      return this.#isSettled
    })
  }

  onChange(): void {
    this.#hasImageChanged = true
    this.#asset.context.scheduleUpdate()
  }

  onError(error: StreamError): void {
    this.#dispatchEvent({ type: "error", error, cause: error.kind })
  }

  removeUnusedViews(): void {
    this.#viewSet.removeUnusedViews()
  }

  update(nowMs: number): boolean {
    const asset = this.#asset
    const viewSet = this.#viewSet
    const hasCutChanged = viewSet.updateIdleViews(nowMs)
    const { needsUpdate } = viewSet
    const { residentCount, pendingCount, failedCount, undecodableCount } = asset.core.getProgress(asset.handle)
    const totalCount = residentCount + pendingCount + failedCount

    const isBusy = pendingCount > 0 || needsUpdate || this.#materialSet.isLoading
    const needsRender = this.#hasImageChanged || hasCutChanged || (needsUpdate && viewSet.views.length > 0)
    const hasProgressChanged = residentCount !== this.#residentCount || totalCount !== this.#totalCount
    const hasNewDecodeFailure = undecodableCount > this.#undecodableCount
    const wasSettled = this.#isSettled
    this.#hasImageChanged = false
    this.#hasFailed = !isBusy && (failedCount > 0 || this.#materialSet.hasFailed)
    this.#isSettled = !isBusy && !this.#hasFailed && viewSet.cutVersion > 0 && !viewSet.gpuArena.isContextLost
    this.#residentCount = residentCount
    this.#totalCount = totalCount
    this.#undecodableCount = undecodableCount

    this.#checkPendingWaits()
    if (hasNewDecodeFailure && !asset.isDisposed) asset.reportError(createCorruptFileError(asset.files.getUrl("")))
    if (hasProgressChanged) this.#dispatchEvent({ type: "progress", loaded: residentCount, total: totalCount })
    if (needsRender) this.#dispatchEvent({ type: "change" })
    if (this.#isSettled && !wasSettled) this.#dispatchEvent({ type: "settled" })
    return isBusy
  }

  dispose(): void {
    this.#isDisposed = true
    for (const { reject } of this.#pendingWaits) reject(createDisposedError())
    this.#pendingWaits.clear()
    this.#asset.context.updatables.delete(this)
    this.#asset.removeListener(this)
  }

  #checkPendingWaits(): void {
    for (const wait of this.#pendingWaits) {
      try {
        if (!wait.isDone()) continue
        wait.resolve()
      } catch (error) {
        wait.reject(error)
      }
      this.#pendingWaits.delete(wait)
    }
  }

  #dispatchEvent(event: MeshEvent): void {
    // The listener of a previous event may have disposed the mesh.
    if (this.#isDisposed) return
    try {
      this.#viewSet.mesh.dispatchEvent(event as never)
    } catch (error) {
      // A listener that throws must not stop the streaming.
      reportError(error)
    }
  }
}
