// Virtual modules that the bundler generates. Each wasm module is gzipped and encoded in base64, for `compileEmbedded`.

declare module "theia:wasm" {
  /** The core module. */
  const wasmBase64: string
  export default wasmBase64
}

declare module "theia:legacy-wasm" {
  /** The transcoder of formats 2 to 4. */
  const wasmBase64: string
  export default wasmBase64
}

declare module "theia:instances-wasm" {
  /** The instancing module. */
  const wasmBase64: string
  export default wasmBase64
}

declare module "theia:tiles-wasm" {
  /** The texture feedback module. */
  const wasmBase64: string
  export default wasmBase64
}

declare module "theia:worker" {
  /** The source of worker/decode.ts, bundled as one classic script. */
  const workerSource: string
  export default workerSource
}
