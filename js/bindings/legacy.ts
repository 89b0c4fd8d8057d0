// The wrapper of legacy.wasm, which presents a build in format 2, 3 or 4 as the files of one in format 5.
import wasmBase64 from "theia:legacy-wasm"
import { MeshoptDecoder } from "meshoptimizer/decoder"
import type { LegacyFormat, PageRange } from "../format/legacy-manifest.ts"
import { compileEmbedded } from "./compile.ts"
import * as layout from "./layout.ts"
import type { Address, MemoryView } from "./memory-view.ts"
import { type CommonExports, WasmInstance } from "./wasm-instance.ts"

/** The functions of wasm/bindings/legacy_exports.c. */
interface LegacyExports extends CommonExports {
  createTranscoder(transcoderArguments: Address, roots: Address, rootCount: number): number
  getMissingPages(fileIndex: number, offset: number, length: number): Address
  addPage(entryIndex: number, bytes: Address): Address
  readRange(fileIndex: number, offset: number, length: number): Address
}

/** A page of the legacy build that the transcoder requires. */
export interface MissingPage extends PageRange {
  /** Identifies the page in the transcoder. */
  entryIndex: number
}

/** A byte range of the format 5 build that the transcoder presents. */
export interface TranscodedRange {
  fileIndex: number
  offset: number
  length: number
}

/** The range that stands for the entire head file, which must be read first. */
export const HEAD_RANGE: TranscodedRange = { fileIndex: 0, offset: 0, length: 0 }

type MeshoptDecode = typeof MeshoptDecoder.decodeIndexBuffer

let compiledModule: Promise<WebAssembly.Module> | undefined

/** Adapts a JavaScript decoder of meshoptimizer to the signature of its C counterpart, which returns 0 for success. */
function createDecoderImport(decode: MeshoptDecode, getMemory: () => MemoryView) {
  return (target: Address, count: number, itemBytes: number, source: Address, sourceBytes: number): number => {
    const { buffer } = getMemory().uint8
    try {
      const targetView = new Uint8Array(buffer, target, count * itemBytes)
      decode(targetView, count, itemBytes, new Uint8Array(buffer, source, sourceBytes))
      return 0
    } catch {
      return -1
    }
  }
}

function writeTranscoderArguments(memory: MemoryView, address: Address, format: LegacyFormat): void {
  const { positionGrid, recordGrid } = format
  const [x, y, z, radius] = format.bounds
  memory.setUint32(address, layout.TRANSCODER_ARGUMENTS_VERSION, format.version)
  memory.setUint32(address, layout.TRANSCODER_ARGUMENTS_LEVEL_COUNT, format.levelCount)
  memory.setUint32(address, layout.TRANSCODER_ARGUMENTS_PAGE_COUNT, format.pageCount)
  memory.setUint32(address, layout.TRANSCODER_ARGUMENTS_MAX_PAGE_CLUSTER_COUNT, format.maxPageClusterCount)
  memory.setFloat64s(address, layout.TRANSCODER_ARGUMENTS_POSITION_ORIGIN, positionGrid.origin)
  memory.setFloat64(address, layout.TRANSCODER_ARGUMENTS_POSITION_STEP, positionGrid.step)
  memory.setFloat64s(address, layout.TRANSCODER_ARGUMENTS_RECORD_ORIGIN, recordGrid.origin)
  memory.setFloat64(address, layout.TRANSCODER_ARGUMENTS_RECORD_STEP, recordGrid.step)
  memory.setFloat64s(address, layout.TRANSCODER_ARGUMENTS_BOUNDS_CENTER, [x, y, z])
  memory.setFloat64(address, layout.TRANSCODER_ARGUMENTS_BOUNDS_RADIUS, radius)
}

function writePageRange(memory: MemoryView, address: Address, range: PageRange): void {
  memory.setUint32(address, layout.PAGE_RANGE_ID, range.id)
  memory.setUint32(address, layout.PAGE_RANGE_LEVEL, range.level)
  memory.setUint32(address, layout.PAGE_RANGE_OFFSET, range.offset)
  memory.setUint32(address, layout.PAGE_RANGE_LENGTH, range.length)
}

function readMissingPage(memory: MemoryView, address: Address): MissingPage {
  const range = address + layout.MISSING_PAGE_RANGE
  return {
    entryIndex: memory.getUint32(address, layout.MISSING_PAGE_ENTRY_INDEX),
    id: memory.getUint32(range, layout.PAGE_RANGE_ID),
    level: memory.getUint32(range, layout.PAGE_RANGE_LEVEL),
    offset: memory.getUint32(range, layout.PAGE_RANGE_OFFSET),
    length: memory.getUint32(range, layout.PAGE_RANGE_LENGTH),
  }
}

/** Transcodes one build, in a wasm instance of its own. wasm/legacy/transcoder.h describes the protocol. */
export class Transcoder {
  readonly #instance: WasmInstance<LegacyExports>

  /** Resolves to undefined if the C reader rejects `format` or one of `roots`. */
  static async create(format: LegacyFormat, roots: PageRange[]): Promise<Transcoder | undefined> {
    compiledModule ??= compileEmbedded(wasmBase64)
    const [module] = await Promise.all([compiledModule, MeshoptDecoder.ready])
    const getMemory = (): MemoryView => instance.memory
    const env = {
      decodeVertices: createDecoderImport(MeshoptDecoder.decodeVertexBuffer, getMemory),
      decodeIndices: createDecoderImport(MeshoptDecoder.decodeIndexBuffer, getMemory),
    }
    const instance = new WasmInstance<LegacyExports>(await WebAssembly.instantiate(module, { env }))

    const { exports, argumentBlock } = instance
    const rootsAddress = exports.reserveInput(roots.length * layout.PAGE_RANGE_BYTES)
    const { memory } = instance
    for (const [index, root] of roots.entries())
      writePageRange(memory, rootsAddress + index * layout.PAGE_RANGE_BYTES, root)
    writeTranscoderArguments(memory, argumentBlock, format)
    return exports.createTranscoder(argumentBlock, rootsAddress, roots.length) ? new Transcoder(instance) : undefined
  }

  private constructor(instance: WasmInstance<LegacyExports>) {
    this.#instance = instance
  }

  /** The size of the module's memory, which never shrinks. */
  get memoryBytes(): number {
    return this.#instance.memory.uint8.length
  }

  /** Returns the pages to add before `range` can be read. Pages refer to others, so repeat until it returns none. */
  getMissingPages({ fileIndex, offset, length }: TranscodedRange): MissingPage[] {
    const array = this.#instance.exports.getMissingPages(fileIndex, offset, length)
    const { memory } = this.#instance
    const items = memory.getArrayItems(array)
    return Array.from({ length: memory.getArrayCount(array) }, (_, index) =>
      readMissingPage(memory, items + index * layout.MISSING_PAGE_BYTES),
    )
  }

  /** Adds the `page.length` bytes of a page. If they are invalid, returns a phrase that describes the defect. */
  addPage(page: MissingPage, bytes: Uint8Array): string | undefined {
    const instance = this.#instance
    const defect = instance.exports.addPage(page.entryIndex, instance.writeInput(bytes))
    return defect ? instance.memory.readString(defect) : undefined
  }

  /** Returns a copy of the bytes of `range`, which must have no missing pages. */
  readRange({ fileIndex, offset, length }: TranscodedRange): Uint8Array {
    const bytes = this.#instance.exports.readRange(fileIndex, offset, length)
    return this.#instance.memory.viewArrayAsUint8(bytes).slice()
  }
}
