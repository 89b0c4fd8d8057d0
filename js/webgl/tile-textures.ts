// Stores tiles and their slot table in raw WebGL textures, because three.js cannot grow a texture, and not every
// revision can update a part of one. Every method restores the WebGL state that it changes.
import type { WebGLRenderer } from "three"
import { LAYER_SIZE, SLOT_TABLE_WIDTH, STORED_TILE_SIZE } from "../format/tile-layout.ts"
import type { TileStore, TileTables } from "../render/tile-store.ts"
import { setWebGLTexture } from "./three-internals.ts"

/** This many layers occupy about 2 GiB. */
const MAX_LAYER_COUNT = 2048

type TextureName = keyof TileTables["textureHandles"]

export function createWebGLTileStore(renderer: WebGLRenderer, tables: TileTables): TileStore {
  return new WebGLTileStore(renderer, tables)
}

class WebGLTileStore implements TileStore {
  readonly maxLayerCount: number
  readonly #renderer: WebGLRenderer
  readonly #gl: WebGL2RenderingContext
  readonly #tables: TileTables
  readonly #textures: Record<TextureName, WebGLTexture | undefined> = { tiles: undefined, slots: undefined }

  constructor(renderer: WebGLRenderer, tables: TileTables) {
    const gl = renderer.getContext() as WebGL2RenderingContext
    this.#renderer = renderer
    this.#gl = gl
    this.#tables = tables
    this.maxLayerCount = Math.min(gl.getParameter(gl.MAX_ARRAY_TEXTURE_LAYERS), MAX_LAYER_COUNT)
    this.#setTexture("slots", gl.createTexture())
    this.#withBoundTexture("slots", (target) => {
      gl.texStorage2D(target, 1, gl.R16UI, SLOT_TABLE_WIDTH, tables.slots.length / SLOT_TABLE_WIDTH)
      gl.texParameteri(target, gl.TEXTURE_MIN_FILTER, gl.NEAREST)
      gl.texParameteri(target, gl.TEXTURE_MAG_FILTER, gl.NEAREST)
    })
  }

  resize(layerCount: number, retainedLayerCount: number): void {
    const gl = this.#gl
    const previousTexture = this.#textures.tiles ?? null
    this.#setTexture("tiles", gl.createTexture())
    this.#withBoundTexture("tiles", (target) => {
      gl.texStorage3D(target, 1, gl.SRGB8_ALPHA8, LAYER_SIZE, LAYER_SIZE, layerCount)
      gl.texParameteri(target, gl.TEXTURE_MIN_FILTER, gl.LINEAR)
      this.#copyLayers(previousTexture, retainedLayerCount)
    })
    gl.deleteTexture(previousTexture)
  }

  writeTile(bitmap: ImageBitmap, x: number, y: number, layerIndex: number): void {
    const gl = this.#gl
    const size = STORED_TILE_SIZE
    this.#withBoundTexture("tiles", (target) =>
      gl.texSubImage3D(target, 0, x, y, layerIndex, size, size, 1, gl.RGBA, gl.UNSIGNED_BYTE, bitmap),
    )
  }

  writeSlotRow(rowIndex: number): void {
    const gl = this.#gl
    const entries = this.#tables.slots.subarray(rowIndex * SLOT_TABLE_WIDTH)
    this.#withBoundTexture("slots", (target) =>
      gl.texSubImage2D(target, 0, 0, rowIndex, SLOT_TABLE_WIDTH, 1, gl.RED_INTEGER, gl.UNSIGNED_SHORT, entries),
    )
  }

  dispose(): void {
    for (const name of ["tiles", "slots"] as const) {
      const texture = this.#textures[name]
      // The textures of a lost context no longer exist, and deleting one would be a WebGL error.
      if (texture && this.#gl.isTexture(texture)) this.#gl.deleteTexture(texture)
      this.#setTexture(name, undefined)
    }
  }

  /** Copies the first `layerCount` layers of `source` to the bound array texture. */
  #copyLayers(source: WebGLTexture | null, layerCount: number): void {
    const gl = this.#gl
    const previousFramebuffer = gl.getParameter(gl.READ_FRAMEBUFFER_BINDING)
    const framebuffer = gl.createFramebuffer()
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, framebuffer)
    for (let layerIndex = 0; layerIndex < layerCount; layerIndex++) {
      gl.framebufferTextureLayer(gl.READ_FRAMEBUFFER, gl.COLOR_ATTACHMENT0, source, 0, layerIndex)
      gl.copyTexSubImage3D(gl.TEXTURE_2D_ARRAY, 0, 0, 0, layerIndex, 0, 0, LAYER_SIZE, LAYER_SIZE)
    }
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, previousFramebuffer)
    gl.deleteFramebuffer(framebuffer)
  }

  /** Also makes the shader's sampler uniform refer to `texture`. */
  #setTexture(name: TextureName, texture: WebGLTexture | undefined): void {
    this.#textures[name] = texture
    setWebGLTexture(this.#renderer, this.#tables.textureHandles[name], texture)
  }

  /** Calls `edit` with the texture bound, and with flipping and alpha premultiplication disabled. */
  #withBoundTexture(name: TextureName, edit: (target: GLenum) => void): void {
    const gl = this.#gl
    const target = name === "tiles" ? gl.TEXTURE_2D_ARRAY : gl.TEXTURE_2D
    const previousTexture = gl.getParameter(name === "tiles" ? gl.TEXTURE_BINDING_2D_ARRAY : gl.TEXTURE_BINDING_2D)
    const unpackFlags = [gl.UNPACK_FLIP_Y_WEBGL, gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL]
    const enabledFlags = unpackFlags.filter((flag) => gl.getParameter(flag))
    gl.bindTexture(target, this.#textures[name] ?? null)
    for (const flag of enabledFlags) gl.pixelStorei(flag, 0)
    edit(target)
    for (const flag of enabledFlags) gl.pixelStorei(flag, 1)
    gl.bindTexture(target, previousTexture)
  }
}
