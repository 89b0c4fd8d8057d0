import { ARRAY_COUNT, ARRAY_ITEMS, type Field } from "./layout.ts"

/**
 * A byte address in a module's memory. Zero is the null pointer. An export returns it as a signed 32-bit integer, which
 * is never negative because the modules keep Emscripten's default `MAXIMUM_MEMORY` of 2 GiB.
 */
export type Address = number

/**
 * Reads and writes C structs in a module's memory. An accessor takes the address of a struct and one of its fields from
 * layout.ts. Any call into the module may grow the memory and so detach this view and every typed array obtained from
 * it.
 */
export class MemoryView {
  readonly uint8: Uint8Array<ArrayBuffer>
  readonly uint32: Uint32Array<ArrayBuffer>
  readonly float32: Float32Array<ArrayBuffer>
  readonly float64: Float64Array<ArrayBuffer>

  constructor(buffer: ArrayBuffer) {
    this.uint8 = new Uint8Array(buffer)
    this.uint32 = new Uint32Array(buffer)
    this.float32 = new Float32Array(buffer)
    this.float64 = new Float64Array(buffer)
  }

  getBool(struct: Address, field: Field<"bool">): boolean {
    return this.uint8[struct + field] !== 0
  }

  setBool(struct: Address, field: Field<"bool">, value: boolean): void {
    this.uint8[struct + field] = value ? 1 : 0
  }

  getUint8(struct: Address, field: Field<"uint8">): number {
    return this.uint8[struct + field] as number
  }

  getUint32(struct: Address, field: Field<"uint32">): number {
    return this.uint32[(struct + field) >>> 2] as number
  }

  /** Stores `value` modulo 2^32, so the caller must clamp a value that may be infinite. */
  setUint32(struct: Address, field: Field<"uint32">, value: number): void {
    this.uint32[(struct + field) >>> 2] = value
  }

  getFloat32(struct: Address, field: Field<"float32">): number {
    return this.float32[(struct + field) >>> 2] as number
  }

  setFloat32(struct: Address, field: Field<"float32">, value: number): void {
    this.float32[(struct + field) >>> 2] = value
  }

  setFloat32s(struct: Address, field: Field<"float32[]">, values: ArrayLike<number>): void {
    this.float32.set(values, (struct + field) >>> 2)
  }

  getFloat64(struct: Address, field: Field<"float64">): number {
    return this.float64[(struct + field) >>> 3] as number
  }

  setFloat64(struct: Address, field: Field<"float64">, value: number): void {
    this.float64[(struct + field) >>> 3] = value
  }

  /** Returns a copy of the first `count` elements of an array field. */
  getFloat64s(struct: Address, field: Field<"float64[]">, count: number): number[] {
    const first = (struct + field) >>> 3
    return [...this.float64.subarray(first, first + count)]
  }

  setFloat64s(struct: Address, field: Field<"float64[]">, values: ArrayLike<number>): void {
    this.float64.set(values, (struct + field) >>> 3)
  }

  /** Returns the address of the first item of the `ARRAY` at `array`. */
  getArrayItems(array: Address): Address {
    return this.getUint32(array, ARRAY_ITEMS)
  }

  getArrayCount(array: Address): number {
    return this.getUint32(array, ARRAY_COUNT)
  }

  /** Returns a view, not a copy, of the items of the `ARRAY` at `array`, each of which is `itemBytes` long. */
  viewArrayAsUint8(array: Address, itemBytes = 1): Uint8Array<ArrayBuffer> {
    const first = this.getArrayItems(array)
    return this.uint8.subarray(first, first + this.getArrayCount(array) * itemBytes)
  }

  /** Returns a view, not a copy, of the items of the `ARRAY` at `array`. `itemBytes` must be a multiple of 4. */
  viewArrayAsUint32(array: Address, itemBytes = 4): Uint32Array<ArrayBuffer> {
    const first = this.getArrayItems(array) >>> 2
    return this.uint32.subarray(first, first + this.getArrayCount(array) * (itemBytes / 4))
  }

  /** Decodes the NUL-terminated ASCII string at `address`. */
  readString(address: Address): string {
    return String.fromCharCode(...this.uint8.subarray(address, this.uint8.indexOf(0, address)))
  }
}
