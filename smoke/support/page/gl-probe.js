// Watches a WebGL 2 context from outside: what is uploaded to it, which objects are alive, and what it draws.

const objectKinds = ["Buffer", "Texture", "Framebuffer", "Renderbuffer", "VertexArray", "Program"]

/** Calls `onCall` with the arguments and the result after each call of `method`. */
function interceptAfter(target, method, onCall) {
  const original = target[method].bind(target)
  target[method] = (...args) => {
    const result = original(...args)
    onCall(args, result)
    return result
  }
}

/** Returns the bytes that `bufferData` or `bufferSubData` uploads. `data` may be just a size, which uploads none. */
function getUploadBytes(data, offset = 0, length = 0) {
  const elementBytes = data.BYTES_PER_ELEMENT ?? 1
  return typeof data === "number" ? 0 : length * elementBytes || data.byteLength - offset * elementBytes
}

export class GlProbe {
  /** The calls that have written to a buffer or a texture, and the bytes that went to buffers from the CPU. */
  uploads = { calls: 0, bytes: 0 }
  /** While this is set, draw calls do nothing. */
  dropsDraws = false
  #gl
  #alive = Object.fromEntries(objectKinds.map((kind) => [kind, new Set()]))
  #captured
  #instanced

  constructor(gl) {
    this.#gl = gl
    for (const [kind, alive] of Object.entries(this.#alive)) {
      interceptAfter(gl, `create${kind}`, (_, object) => alive.add(object))
      interceptAfter(gl, `delete${kind}`, ([object]) => alive.delete(object))
    }
    const count = (bytes) => {
      this.uploads.calls++
      this.uploads.bytes += bytes
    }
    interceptAfter(gl, "bufferData", ([, data, , offset, length]) => count(getUploadBytes(data, offset, length)))
    interceptAfter(gl, "bufferSubData", ([, , data, offset, length]) => count(getUploadBytes(data, offset, length)))
    for (const method of ["copyBufferSubData", "texImage2D", "texSubImage2D", "texImage3D", "texSubImage3D"])
      interceptAfter(gl, method, () => count(0))

    this.#watchDraw(gl, "drawArrays", (_, first, count) => Uint32Array.from({ length: count }, (_, i) => first + i))
    this.#watchDraw(gl, "drawElements", (_, count, type, offset) => this.#readIndices(type, offset, count))
    const drawInstanced = gl.drawElementsInstanced.bind(gl)
    gl.drawElementsInstanced = (mode, count, type, offset, instances) => {
      this.#instanced?.push({
        corners: this.capture(() => this.#captureCorners(this.#readIndices(type, offset, count))),
        matrices: this.#readMatrices(instances),
      })
      if (!this.dropsDraws) drawInstanced(mode, count, type, offset, instances)
    }
    const multiDraw = gl.getExtension("WEBGL_multi_draw")
    if (multiDraw)
      this.#watchDraw(multiDraw, "multiDrawElementsWEBGL", (_, counts, firstCount, type, offsets, firstOffset, draws) =>
        Array.from({ length: draws }, (_, i) => [
          ...this.#readIndices(type, offsets[firstOffset + i], counts[firstCount + i]),
        ]).flat(),
      )
  }

  /** How many objects of each kind are alive, such as `{ Buffer: 4, Texture: 0, ... }`. */
  get objects() {
    return Object.fromEntries(Object.entries(this.#alive).map(([kind, alive]) => [kind, alive.size]))
  }

  /** Returns the triangles that `draw` submits, as nine coordinates each in their geometry's space. */
  capture(draw) {
    const captured = []
    this.#captured = captured
    draw()
    this.#captured = undefined
    return Float32Array.from(captured)
  }

  /** Returns the instanced draws that `draw` makes, as `{ corners, matrices }`. */
  captureInstanced(draw) {
    const draws = []
    this.#instanced = draws
    draw()
    this.#instanced = undefined
    return draws
  }

  #watchDraw(target, method, getIndices) {
    const original = target[method].bind(target)
    target[method] = (...args) => {
      if (this.#captured) this.#captureCorners(getIndices(...args))
      if (!this.dropsDraws) original(...args)
    }
  }

  #readIndices(type, offset, count) {
    const gl = this.#gl
    const indices = new (type === gl.UNSIGNED_INT ? Uint32Array : Uint16Array)(count)
    gl.getBufferSubData(gl.ELEMENT_ARRAY_BUFFER, offset, indices)
    return indices
  }

  /** Reads the entire buffer of the current program's float attribute `name`. */
  #readAttribute(name, size) {
    const gl = this.#gl
    const location = gl.getAttribLocation(gl.getParameter(gl.CURRENT_PROGRAM), name)
    const stride = gl.getVertexAttrib(location, gl.VERTEX_ATTRIB_ARRAY_STRIDE) / 4 || size
    const first = gl.getVertexAttribOffset(location, gl.VERTEX_ATTRIB_ARRAY_POINTER) / 4
    const bound = gl.getParameter(gl.COPY_READ_BUFFER_BINDING)
    gl.bindBuffer(gl.COPY_READ_BUFFER, gl.getVertexAttrib(location, gl.VERTEX_ATTRIB_ARRAY_BUFFER_BINDING))
    const floats = new Float32Array(gl.getBufferParameter(gl.COPY_READ_BUFFER, gl.BUFFER_SIZE) >> 2)
    gl.getBufferSubData(gl.COPY_READ_BUFFER, 0, floats)
    gl.bindBuffer(gl.COPY_READ_BUFFER, bound)
    return { floats, first, stride }
  }

  #readMatrices(count) {
    const { floats, first, stride } = this.#readAttribute("instanceMatrix", 16)
    return Array.from({ length: count }, (_, i) => floats.subarray(first + i * stride, first + i * stride + 16))
  }

  #captureCorners(indices) {
    if (indices.length === 0) return
    const { floats, first, stride } = this.#readAttribute("position", 3)
    for (const index of indices) {
      const offset = first + index * stride
      this.#captured.push(floats[offset], floats[offset + 1], floats[offset + 2])
    }
  }
}
