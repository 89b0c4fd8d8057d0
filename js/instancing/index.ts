// The entry of the instancing code, which `InstancedClusteredMesh.load` imports on demand.
import wasmBase64 from "theia:instances-wasm"
import { compileEmbedded } from "../bindings/compile.ts"
import type { RenderAsset } from "../render/render-asset.ts"
import { InstanceController } from "./controller.ts"
import type { ControlledMesh } from "./instance-view.ts"

export { MAX_INSTANCE_COUNT } from "../bindings/layout.ts"
export type { InstanceController }

/** Creates the controllers of one mesh and of its clones. */
export interface InstanceControllerFactory {
  /** Replaces the `geometry`, `instanceMatrix` and `count` of `mesh`, and installs its render callbacks. */
  createController(mesh: ControlledMesh, renderAsset: RenderAsset, capacity: number): InstanceController
}

let compilation: Promise<WebAssembly.Module> | undefined

export async function loadInstancing(): Promise<InstanceControllerFactory> {
  compilation ??= compileEmbedded(wasmBase64)
  const module = await compilation
  // Each controller has its own wasm instance. Only `clone`, which is synchronous, instantiates one synchronously.
  let unusedInstance: WebAssembly.Instance | undefined = await WebAssembly.instantiate(module)
  return {
    createController(mesh, renderAsset, capacity) {
      const wasmInstance = unusedInstance ?? new WebAssembly.Instance(module)
      unusedInstance = undefined
      return new InstanceController(mesh, renderAsset, capacity, wasmInstance)
    },
  }
}
