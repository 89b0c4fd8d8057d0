// Reads the geometry file of one level. native/lod/primitives.h describes its layout.
import type { AttributeFlags } from "../../native/protocol.ts"

/** The arrays are views of the file's bytes. */
export interface LevelPrimitive {
  materialIndex: number
  positions: Float32Array<ArrayBuffer>
  normals: Float32Array<ArrayBuffer>
  uvs: Float32Array<ArrayBuffer> | undefined
  /** Linear RGBA. */
  colors: Uint16Array<ArrayBuffer> | undefined
  indices: Uint16Array<ArrayBuffer> | Uint32Array<ArrayBuffer>
}

type TypedArrayConstructor<T> = new (buffer: ArrayBuffer, byteOffset: number, length: number) => T

const ARRAY_ALIGNMENT_BYTES = 4
const MAX_UINT16_VERTEX_COUNT = 65535

export function* readPrimitives(
  bytes: Uint8Array<ArrayBuffer>,
  { hasUvs, hasColors }: AttributeFlags,
): Generator<LevelPrimitive> {
  let offset = bytes.byteOffset
  function readArray<T extends ArrayBufferView>(ArrayType: TypedArrayConstructor<T>, length: number): T {
    const array = new ArrayType(bytes.buffer, offset, length)
    offset += Math.ceil(array.byteLength / ARRAY_ALIGNMENT_BYTES) * ARRAY_ALIGNMENT_BYTES
    return array
  }
  while (offset < bytes.byteOffset + bytes.length) {
    const [materialIndex, vertexCount, indexCount] = readArray(Uint32Array<ArrayBuffer>, 3)
    const positions = readArray(Float32Array<ArrayBuffer>, 3 * vertexCount)
    const normals = readArray(Float32Array<ArrayBuffer>, 3 * vertexCount)
    const uvs = hasUvs ? readArray(Float32Array<ArrayBuffer>, 2 * vertexCount) : undefined
    const colors = hasColors ? readArray(Uint16Array<ArrayBuffer>, 4 * vertexCount) : undefined
    const indices =
      vertexCount > MAX_UINT16_VERTEX_COUNT
        ? readArray(Uint32Array<ArrayBuffer>, indexCount)
        : readArray(Uint16Array<ArrayBuffer>, indexCount)
    yield { materialIndex, positions, normals, uvs, colors, indices }
  }
}
