// The wrapper of tiles.wasm, which runs wasm/texture_feedback/feedback.h in the core's memory.
import wasmBase64 from "theia:tiles-wasm"
import { compileEmbedded } from "./compile.ts"
import type { Core, ViewHandle } from "./core.ts"
import * as layout from "./layout.ts"
import { type Address, MemoryView } from "./memory-view.ts"

/** The functions of wasm/bindings/tiles_exports.c. */
interface TilesExports {
  measureSlice(feedback: Address, view: ViewHandle, firstQuadIndex: number, magnification: number): number
  getFeedbackVersion(view: ViewHandle): number
}

/** The rectangle of one material's image in the virtual texture. The C struct `TileMap` documents the fields. */
export interface TileMap {
  uvToX: number[]
  uvToY: number[]
  left: number
  top: number
  width: number
  height: number
  coarsestLevel: number
  meanColor: number
}

export type TileRequestHandler = (level: number, row: number, column: number, pixelCount: number) => void

const STACK_BYTES = 16384
const STACK_ALIGNMENT = 16

let compiledModule: Promise<WebAssembly.Module> | undefined

/** Returns an array of `TileMap` structs. Those of materials without a streamed map are zero. */
export function encodeTileMaps(maps: (TileMap | undefined)[]): Float32Array<ArrayBuffer> {
  const memory = new MemoryView(new ArrayBuffer(maps.length * layout.TILE_MAP_BYTES))
  for (const [materialIndex, map] of maps.entries()) {
    if (!map) continue
    const address = materialIndex * layout.TILE_MAP_BYTES
    memory.setFloat32s(address, layout.TILE_MAP_UV_TO_X, map.uvToX)
    memory.setFloat32s(address, layout.TILE_MAP_UV_TO_Y, map.uvToY)
    memory.setFloat32(address, layout.TILE_MAP_LEFT, map.left)
    memory.setFloat32(address, layout.TILE_MAP_TOP, map.top)
    memory.setFloat32(address, layout.TILE_MAP_WIDTH, map.width)
    memory.setFloat32(address, layout.TILE_MAP_HEIGHT, map.height)
    memory.setFloat32(address, layout.TILE_MAP_COARSEST_LEVEL, map.coarsestLevel)
    memory.setFloat32(address, layout.TILE_MAP_MEAN_COLOR, map.meanColor)
  }
  return memory.float32
}

/** An instance of the module for one build. */
export class TilesModule {
  readonly #core: Core
  readonly #exports: TilesExports
  readonly #stackPointer: WebAssembly.Global
  readonly #mapBytes: Uint8Array

  /** `encodedMaps` is the result of `encodeTileMaps` for all of the build's materials. */
  static async create(core: Core, encodedMaps: Float32Array): Promise<TilesModule> {
    compiledModule ??= compileEmbedded(wasmBase64)
    const stackPointer = new WebAssembly.Global({ value: "i32", mutable: true })
    const env = { memory: core.instance.exports.memory, __stack_pointer: stackPointer }
    const { exports } = await WebAssembly.instantiate(await compiledModule, { env })
    return new TilesModule(core, exports as unknown as TilesExports, stackPointer, encodedMaps)
  }

  private constructor(core: Core, exports: TilesExports, stackPointer: WebAssembly.Global, encodedMaps: Float32Array) {
    this.#core = core
    this.#exports = exports
    this.#stackPointer = stackPointer
    this.#mapBytes = new Uint8Array(encodedMaps.buffer)
  }

  /** Returns a hash that changes whenever the tile requests of `view` may have changed. It does not use the stack. */
  getFeedbackVersion(view: ViewHandle): number {
    return this.#exports.getFeedbackVersion(view)
  }

  /**
   * Passes the tile requests of one slice of the view's cut to `onRequest`, which must not call into the core. Returns
   * the `firstQuadIndex` of the next slice, or zero after the last.
   */
  measureSlice(view: ViewHandle, firstQuadIndex: number, magnification: number, onRequest: TileRequestHandler): number {
    const { instance } = this.#core
    // The core's input buffer is unused between its calls. It holds the downward-growing stack, then the struct.
    const feedbackBytes = layout.TILE_FEEDBACK_BYTES + this.#mapBytes.length
    const input = instance.exports.reserveInput(STACK_ALIGNMENT + STACK_BYTES + feedbackBytes)
    const feedback = Math.ceil(input / STACK_ALIGNMENT) * STACK_ALIGNMENT + STACK_BYTES
    this.#stackPointer.value = feedback
    instance.memory.uint8.set(this.#mapBytes, feedback + layout.TILE_FEEDBACK_MAPS)

    const nextQuadIndex = this.#exports.measureSlice(feedback, view, firstQuadIndex, magnification)
    const { memory } = instance
    for (let slot = 0; slot < layout.TILE_REQUEST_CAPACITY; slot++) {
      const request = feedback + layout.TILE_FEEDBACK_REQUESTS + slot * layout.TILE_REQUEST_BYTES
      const key = memory.getUint32(request, layout.TILE_REQUEST_KEY)
      if (key === 0) continue
      const level = (key >> layout.TILE_KEY_LEVEL_SHIFT) & layout.TILE_KEY_LEVEL_MASK
      const row = (key >> layout.TILE_KEY_ROW_SHIFT) & layout.TILE_KEY_COORDINATE_MASK
      const column = key & layout.TILE_KEY_COORDINATE_MASK
      onRequest(level, row, column, memory.getFloat32(request, layout.TILE_REQUEST_PIXEL_COUNT))
    }
    return nextQuadIndex
  }
}
