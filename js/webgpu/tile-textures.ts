// The virtual texture for WebGPURenderer, which ignores `onBeforeCompile` but accepts a `colorNode` on any material.
// js/materials/virtual-texture/tile-shader.ts has the same lookup in GLSL.
import { Box3, DataArrayTexture, DataTexture, LinearFilter, RGFormat, SRGBColorSpace, Texture, Vector3 } from "three"
import { TSL, type WebGPURenderer } from "three/webgpu"
import {
  LAYER_SIZE,
  MAPS_PER_ROW,
  SLOT_TABLE_WIDTH,
  SLOTS_PER_LAYER,
  SQUARED_FOOTPRINT_SCALE,
  STORED_TILE_SIZE,
  TEXELS_PER_MAP,
  TILE_SIZE,
} from "../format/tile-layout.ts"
import type { TileStore, TileTables } from "../render/tile-store.ts"
import { deferDispose } from "./defer-dispose.ts"

// biome-ignore lint/suspicious/noExplicitAny: the types of three.js do not follow a node through its operations
type Node = any

/** The default value of `maxTextureArrayLayers`, which every device supports. */
const MAX_LAYER_COUNT = 256
/** three.js treats an array texture with one layer as a 2D texture. */
const MIN_LAYER_COUNT = 2
const MAX_UINT16 = 65535
/** The exponent that approximates the conversion from sRGB to linear. */
const GAMMA = 2.2

/** The varyings that locate a fragment in the image of its material. */
interface MapVaryings {
  /** The position in the image, in texels of level 0. It is used only for its derivatives. */
  position: Node
  /** The same position at the centroid, because with multisampling the pixel center may lie on another UV island. */
  centroidPosition: Node
  /** The image's origin (xy) and size (zw) in the virtual texture. The size is 0 if the material has no streamed map. */
  rectangle: Node
  coarsestLevel: Node
  /** The image's mean color, as the sRGB integer 0xRRGGBB. */
  packedMeanColor: Node
}

/** Creates an array texture whose contents are undefined. */
function createTileArray(layerCount: number, layerSize: number): DataArrayTexture {
  const texture = new DataArrayTexture(null, layerSize, layerSize, Math.max(layerCount, MIN_LAYER_COUNT))
  texture.source.dataReady = false
  texture.colorSpace = SRGBColorSpace
  texture.minFilter = LinearFilter
  texture.magFilter = LinearFilter
  texture.needsUpdate = true
  return texture
}

function createCentroidVarying(node: Node): Node {
  return (TSL as Node).varying(node).setInterpolation("perspective", "centroid")
}

/** Reads the material's entry of `maps` in the vertex stage. The core stores the material index in the color's alpha. */
function createMapVaryings(maps: DataTexture): MapVaryings {
  const { attribute, int, ivec2, textureLoad, uv, varying, vec2, vec3, vec4 } = TSL as Node
  const materialIndex = int(attribute("color", "vec4").w.oneMinus().mul(MAX_UINT16).add(0.5))
  const loadTexel = (texelIndex: number): Node => {
    const column = materialIndex.mod(MAPS_PER_ROW).mul(TEXELS_PER_MAP).add(texelIndex)
    return textureLoad(maps, ivec2(column, materialIndex.div(MAPS_PER_ROW)))
  }
  // The first two texels are the rows of the UV transform, each followed by one coordinate of the image's origin.
  const rowX = loadTexel(0)
  const rowY = loadTexel(1)
  const imageInfo = loadTexel(2)
  const transformUv = (): Node => vec2(rowX.xyz.dot(vec3(uv(), 1)), rowY.xyz.dot(vec3(uv(), 1)))
  const levelAndMean = varying(imageInfo.zw).setInterpolation("flat")
  return {
    position: varying(transformUv()),
    centroidPosition: createCentroidVarying(transformUv()),
    rectangle: varying(vec4(rowX.w, rowY.w, imageInfo.xy)).setInterpolation("flat"),
    coarsestLevel: levelAndMean.x,
    packedMeanColor: levelAndMean.y,
  }
}

/** Returns the slot of a tile, or -1 if it is not resident. Each 16-bit entry is stored as two normalized bytes. */
function loadSlotIndex(slotTable: DataTexture, tileIndex: Node): Node {
  const { int, ivec2, textureLoad, vec2 } = TSL as Node
  const entry = textureLoad(slotTable, ivec2(tileIndex.mod(SLOT_TABLE_WIDTH), tileIndex.div(SLOT_TABLE_WIDTH)))
  return int(entry.xy.dot(vec2(0xff, 0xff00)).add(0.5)).sub(1)
}

/** Samples the tile in a slot bilinearly. `positionInTile` is in texels, with 0 at the center of the first. */
function sampleSlot(tileArray: Node, slotIndex: Node, positionInTile: Node): Node {
  const { float, vec2 } = TSL as Node
  const uvInSlot = positionInTile.add(0.5).div(STORED_TILE_SIZE)
  // Each layer has 2 x 2 slots.
  const slotOrigin = vec2(float(slotIndex.mod(2)), float(slotIndex.div(2).mod(2)))
  return tileArray.sample(slotOrigin.add(uvInSlot).div(2)).depth(slotIndex.div(SLOTS_PER_LAYER)).level(0).rgb
}

/** Converts the sRGB integer 0xRRGGBB to a linear color. */
function unpackColor(packedColor: Node): Node {
  const { vec3 } = TSL as Node
  const channels = vec3(packedColor)
    .div(vec3(0x10000, 0x100, 1))
    .floor()
    .mod(0x100)
  return channels.div(0xff).pow(GAMMA)
}

/**
 * Returns a `colorNode` that filters trilinearly. The weight of a tile that is not resident passes to the next coarser
 * level, and after the coarsest to the image's mean color.
 */
function createColorNode({ maps, levels }: TileTables, slotTable: DataTexture, tileArray: Node): Node {
  const { attribute, dFdx, dFdy, float, Fn, If, int, Loop, materialColor, uniformArray, vec2, vec3 } = TSL as Node
  const { position, centroidPosition, rectangle, coarsestLevel, packedMeanColor } = createMapVaryings(maps)
  const vertexColor = createCentroidVarying(attribute("color", "vec4").rgb)
  const levelTable = uniformArray([...levels], "float")

  return Fn((_inputs: unknown, builder: Node) => {
    // A map that the application has set replaces the streamed one.
    if (builder.material.map) return materialColor
    const squaredFootprint = dFdx(position).lengthSq().max(dFdy(position).lengthSq())
    const lod = squaredFootprint.mul(SQUARED_FOOTPRINT_SCALE).max(1).log2().mul(0.5).min(coarsestLevel).toVar()
    const weightedSum = vec3(0).toVar()
    const remainingWeight = float(1).toVar()
    Loop({ start: int(lod), end: int(coarsestLevel).add(1) }, ({ i: level }: Node) => {
      If(remainingWeight.greaterThan(0).and(rectangle.z.greaterThan(0)), () => {
        const scale = float(1).div(float(int(1).shiftLeft(level)))
        const positionInImage = centroidPosition
          .mul(scale)
          .sub(0.5)
          .clamp(vec2(0), rectangle.zw.mul(scale).ceil().sub(1))
        const positionInLevel = rectangle.xy.mul(scale).add(positionInImage).toVar()
        const tile = positionInLevel.div(TILE_SIZE).floor().toVar()
        const firstTileIndex = levelTable.element(level.mul(2))
        const columnCount = levelTable.element(level.mul(2).add(1))
        const tileIndex = int(firstTileIndex.add(tile.y.mul(columnCount)).add(tile.x)).toVar()
        const slotIndex = loadSlotIndex(slotTable, tileIndex).toVar()
        If(slotIndex.greaterThanEqual(0), () => {
          const weight = level.equal(int(lod)).select(lod.fract().oneMinus(), remainingWeight).toVar()
          const color = sampleSlot(tileArray, slotIndex, positionInLevel.sub(tile.mul(TILE_SIZE)))
          weightedSum.addAssign(color.mul(weight))
          remainingWeight.subAssign(weight)
        })
      })
    })
    const hasStreamedMap = rectangle.z.greaterThan(0)
    const mapColor = weightedSum.add(unpackColor(packedMeanColor).mul(remainingWeight))
    return materialColor.mul(vertexColor).mul(hasStreamedMap.select(mapColor, vec3(1)))
  })()
}

export class WebGPUTileStore implements TileStore {
  readonly maxLayerCount = MAX_LAYER_COUNT
  readonly #renderer: WebGPURenderer
  readonly #materials: TileTables["materials"]
  readonly #slotTable: DataTexture
  /** Its texture is a placeholder until the first `resize`. */
  readonly #tileArrayNode = TSL.texture(createTileArray(0, 1))

  constructor(renderer: WebGPURenderer, tables: TileTables) {
    const { slots, materials } = tables
    this.#renderer = renderer
    this.#materials = materials
    const rowCount = slots.length / SLOT_TABLE_WIDTH
    this.#slotTable = new DataTexture(new Uint8Array(slots.buffer), SLOT_TABLE_WIDTH, rowCount, RGFormat)
    this.#slotTable.needsUpdate = true
    const colorNode = createColorNode(tables, this.#slotTable, this.#tileArrayNode)
    for (const material of materials) {
      Object.assign(material, { colorNode })
      // The node applies the vertex colors itself, at the centroid.
      material.vertexColors = false
      material.needsUpdate = true
    }
  }

  resize(layerCount: number, retainedLayerCount: number): void {
    const oldArray = this.#tileArrayNode.value
    const newArray = createTileArray(layerCount, LAYER_SIZE)
    this.#tileArrayNode.value = newArray
    if (retainedLayerCount > 0) {
      const region = new Box3(new Vector3(), new Vector3(LAYER_SIZE, LAYER_SIZE, retainedLayerCount))
      this.#renderer.copyTextureToTexture(oldArray, newArray, region)
    }
    deferDispose(oldArray)
  }

  writeTile(bitmap: ImageBitmap, x: number, y: number, layerIndex: number): void {
    const tile = new Texture(bitmap)
    tile.colorSpace = SRGBColorSpace
    tile.flipY = false
    tile.generateMipmaps = false
    tile.minFilter = LinearFilter
    tile.needsUpdate = true
    this.#renderer.copyTextureToTexture(tile, this.#tileArrayNode.value, null, new Vector3(x, y, layerIndex))
    tile.dispose()
  }

  /** The renderer uploads the entire table before its next use. */
  writeSlotRow(): void {
    this.#slotTable.needsUpdate = true
  }

  dispose(): void {
    for (const material of this.#materials) {
      Reflect.deleteProperty(material, "colorNode")
      material.vertexColors = true
      material.needsUpdate = true
    }
    this.#slotTable.dispose()
    this.#tileArrayNode.value.dispose()
  }
}
