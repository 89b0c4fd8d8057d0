// Decodes pages off the main thread. The first message is the compiled core module. Each later message is a batch of
// decode jobs, and is answered with the decoded pages.
import { type CoreInstance, decodeJobs, instantiateCore } from "../js/bindings/core-instance.ts"

let instancePromise: Promise<CoreInstance> | undefined

self.onmessage = async ({ data }: MessageEvent<WebAssembly.Module | Uint8Array>): Promise<void> => {
  try {
    instancePromise ??= instantiateCore(data as WebAssembly.Module)
    const instance = await instancePromise
    if (!(data instanceof Uint8Array)) return
    const pages = decodeJobs(instance, data)
    self.postMessage(pages, { transfer: [pages.buffer] })
  } catch (error) {
    // An unhandled rejection would not fire the `error` event of the `Worker` object, but `reportError` does.
    reportError(error)
  }
}
