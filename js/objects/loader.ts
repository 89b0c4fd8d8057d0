import { Loader } from "three"
import type { Fetch } from "../net/http-client.ts"
import type { ClusteredMeshOptions } from "../streaming/options.ts"
import { ClusteredMesh } from "./clustered-mesh.ts"

/**
 * Returns a signal that aborts when any of `sources` does, and a function that removes its listeners.
 * `AbortSignal.any` does the same, but Safari has it only from version 17.4.
 */
function combineSignals(sources: (AbortSignal | undefined)[]): { signal: AbortSignal; removeListeners(): void } {
  const controller = new AbortController()
  const abort = (event: Event): void => controller.abort((event.target as AbortSignal).reason)
  for (const source of sources) {
    if (source?.aborted) controller.abort(source.reason)
    source?.addEventListener("abort", abort)
  }
  return {
    signal: controller.signal,
    removeListeners() {
      for (const source of sources) source?.removeEventListener("abort", abort)
    },
  }
}

/** A three.js `Loader` for `ClusteredMesh`. It supports a `LoadingManager`, a path, request headers and credentials. */
export class ClusteredMeshLoader extends Loader<ClusteredMesh> {
  options: ClusteredMeshOptions = {}
  #abortController = new AbortController()

  /** Sets the options of subsequent loads. */
  setOptions(options: ClusteredMeshOptions): this {
    this.options = options
    return this
  }

  /** Calls `onLoad`, and ends the manager's item, as soon as the coarsest level can be drawn. */
  override load(
    url: string,
    onLoad?: (mesh: ClusteredMesh) => void,
    _onProgress?: (event: ProgressEvent) => void,
    onError: (error: unknown) => void = console.error,
  ): void {
    const { manager, options, requestHeader, withCredentials } = this
    const baseFetch = options.fetch ?? globalThis.fetch
    const fetch: Fetch = (fileUrl, init) =>
      baseFetch(manager.resolveURL(fileUrl), {
        ...init,
        headers: { ...requestHeader, ...init?.headers },
        credentials: withCredentials ? "include" : "same-origin",
      })
    const { signal, removeListeners } = combineSignals([
      this.#abortController.signal,
      options.signal,
      manager.abortController?.signal,
    ])
    const buildUrl = this.path + url
    manager.itemStart(buildUrl)
    void ClusteredMesh.load(buildUrl, { ...options, fetch, signal })
      .then(onLoad, (error) => {
        onError(error)
        manager.itemError(buildUrl)
      })
      .finally(() => {
        removeListeners()
        manager.itemEnd(buildUrl)
      })
  }

  /** Aborts the loads that are in progress. */
  override abort(): this {
    this.#abortController.abort()
    this.#abortController = new AbortController()
    return this
  }
}
