// Opens a test scene with a WebGPURenderer.
import { expect } from "vitest"
import { SOFTWARE_WEBGPU_FLAGS } from "../../scripts/lib/chromium.ts"
import { chromiumFlags } from "./browser.js"
import { openTestScene } from "./test-scene.js"

chromiumFlags.push(...SOFTWARE_WEBGPU_FLAGS)

/** Names and the renderer's parameters, for `describe.each`. */
export const webGpuBackends = [
  ["WebGPU", { forceWebGL: false }],
  ["its WebGL fallback", { forceWebGL: true }],
]

/** The scene's `WebGLRenderer` remains available as `webgl`. */
export async function openWebGpuTestScene(parameters, options) {
  const opened = await openTestScene({ callsUpdate: false, ...options })
  const isWebGpu = await opened.testScene.evaluate(async (testScene, parameters) => {
    testScene.webgl = testScene.renderer
    await testScene.useWebGpu(parameters)
    return !!testScene.renderer.backend.isWebGPUBackend
  }, parameters)
  expect(isWebGpu).toBe(!parameters.forceWebGL)
  return opened
}
