// The entry `three-theia/webgpu`. It exports the same classes as `three-theia`, and adds support for WebGPURenderer.
import { registerAdapterFactory } from "../render/renderer-adapter.ts"
import { createWebGPUAdapter } from "./adapter.ts"

export * from "../index.ts"

registerAdapterFactory(createWebGPUAdapter)
