// Assembles GLB files without a library, so that a test can make them unusual or invalid.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import { createTempDirectory } from "./files.js"

export const SHORT = 5122
export const UNSIGNED_SHORT = 5123
export const FLOAT = 5126

const GLB_HEADER_BYTES = 12

/** Returns the number of bytes that pad `byteLength` to a multiple of four. */
function getPaddingBytes(byteLength) {
  return -byteLength & 3
}

/** Returns a model of a tetrahedron from the origin to (1, 2, 4), which a test may modify before `packGlb`. */
export function createTetrahedron() {
  // The binary chunk: each buffer view's data, followed by its padding.
  const binaryParts = []
  const json = {
    asset: { version: "2.0" },
    scenes: [{ nodes: [0] }],
    nodes: [{ mesh: 0 }],
    meshes: [{ primitives: [{ attributes: { POSITION: 0 }, indices: 1 }] }],
    accessors: [
      { bufferView: 0, componentType: FLOAT, type: "VEC3", count: 4 },
      { bufferView: 1, componentType: UNSIGNED_SHORT, type: "SCALAR", count: 12 },
    ],
    bufferViews: [],
    buffers: [{ byteLength: 0 }],
  }
  /** Returns the new view's index. */
  function addBufferView(array, byteStride) {
    const [buffer] = json.buffers
    const padding = Buffer.alloc(getPaddingBytes(array.byteLength))
    json.bufferViews.push({ buffer: 0, byteOffset: buffer.byteLength, byteLength: array.byteLength, byteStride })
    binaryParts.push(Buffer.from(array.buffer, array.byteOffset, array.byteLength), padding)
    buffer.byteLength += array.byteLength + padding.length
    return json.bufferViews.length - 1
  }
  /** Returns the new accessor's index. `array` holds floats or normalized shorts, and `type` is "VEC2" to "VEC4". */
  function addAccessor(array, type) {
    const format = array instanceof Float32Array ? { componentType: FLOAT } : { componentType: SHORT, normalized: true }
    const componentCount = Number(type.at(-1))
    json.accessors.push({ bufferView: addBufferView(array), type, count: array.length / componentCount, ...format })
    return json.accessors.length - 1
  }
  const positions = Float32Array.of(0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 4)
  const indices = Uint16Array.of(0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3)
  addBufferView(positions)
  addBufferView(indices)
  return { json, binaryParts, positions, indices, addBufferView, addAccessor, primitive: json.meshes[0].primitives[0] }
}

function packChunk(type, bytes) {
  return Buffer.concat([Buffer.from(Uint32Array.of(bytes.length).buffer), Buffer.from(type), bytes])
}

export function packGlb({ json, binaryParts }) {
  const text = JSON.stringify(json)
  const padding = " ".repeat(getPaddingBytes(Buffer.byteLength(text)))
  const jsonChunk = packChunk("JSON", Buffer.from(text + padding))
  const binaryChunk = packChunk("BIN\0", Buffer.concat(binaryParts))
  const versionAndLength = Uint32Array.of(2, GLB_HEADER_BYTES + jsonChunk.length + binaryChunk.length)
  return Buffer.concat([Buffer.from("glTF"), Buffer.from(versionAndLength.buffer), jsonChunk, binaryChunk])
}

/** Writes the file `input` to a new `directory`. `outputDirectory` is a path in there that does not exist yet. */
export function writeInput(bytes, fileName = "model.glb") {
  const directory = createTempDirectory()
  const input = join(directory, fileName)
  writeFileSync(input, bytes)
  return { directory, input, outputDirectory: join(directory, "out", "built") }
}

/** Writes the tetrahedron as `writeInput` does, after calling `modifyModel` with it. */
export function writeTetrahedron(modifyModel = () => {}) {
  const model = createTetrahedron()
  modifyModel(model)
  return writeInput(packGlb(model))
}
