// The TypeScript side of the calling convention, which wasm/bindings/export.h describes.
import { type Address, MemoryView } from "./memory-view.ts"

/** The exports of every standalone module. A C `bool` is returned as 0 or 1. */
export interface CommonExports {
  memory: WebAssembly.Memory
  _initialize(): void
  getArgumentBlock(): Address
  reserveInput(length: number): Address
}

/** One instance of a standalone module, and its memory. Only the wrappers in this directory use it. */
export class WasmInstance<Exports extends CommonExports> {
  readonly exports: Exports
  /** Where a wrapper writes the struct arguments of a call. */
  readonly argumentBlock: Address
  #memory: MemoryView

  constructor(instance: WebAssembly.Instance) {
    this.exports = instance.exports as unknown as Exports
    this.exports._initialize()
    this.argumentBlock = this.exports.getArgumentBlock()
    this.#memory = new MemoryView(this.exports.memory.buffer)
  }

  /** A view that is valid until the next call into the module. Get it after the call whose result it is to read. */
  get memory(): MemoryView {
    // Growing the memory detaches its buffer, which leaves every view of it empty.
    if (this.#memory.uint8.length === 0) this.#memory = new MemoryView(this.exports.memory.buffer)
    return this.#memory
  }

  /** Copies `bytes` to the input buffer and returns their address. */
  writeInput(bytes: Uint8Array): Address {
    const address = this.exports.reserveInput(bytes.length)
    this.memory.uint8.set(bytes, address)
    return address
  }
}
