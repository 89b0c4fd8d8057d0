import wasmBase64 from "theia:wasm"

let coreCompilation: Promise<WebAssembly.Module> | undefined

/** Compiles a module that the bundler has embedded as gzipped bytes in base64. */
export async function compileEmbedded(base64: string): Promise<WebAssembly.Module> {
  const text = atob(base64)
  const bytes = new Uint8Array(text.length)
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i)
  const decompressed = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))
  return WebAssembly.compile(await new Response(decompressed).arrayBuffer())
}

/** Compiles the core module on the first call, and returns the same promise afterward. */
export function compileCoreModule(): Promise<WebAssembly.Module> {
  coreCompilation ??= compileEmbedded(wasmBase64)
  return coreCompilation
}
