// The TypeScript form of the core module's argument and result structs, and the functions that convert them.
import * as layout from "./layout.ts"
import type { Address, MemoryView } from "./memory-view.ts"

/** Converts a count or a size that may be `Infinity` to a `uint32_t`. */
function clampToUint32(value: number): number {
  return Math.min(value, layout.UNLIMITED)
}

/** wasm/runtime/streaming/asset.h documents these. A setting that is undefined keeps its default. */
export interface AssetSettings {
  maxPageCount?: number | undefined
  materialCount?: number | undefined
  /** `Infinity` if a fetch pool limits the requests instead. */
  maxRequestCount?: number | undefined
  coalesceGapBytes?: number | undefined
  maxBatchBytes?: number | undefined
  isUniformLodReduction?: boolean | undefined
  drawsRanges?: boolean | undefined
  protectMs?: number | undefined
  abortGraceMs?: number | undefined
  abortBelowFraction?: number | undefined
  cooldownMs?: number | undefined
}

/** Overwrites the defaults at `address` with the settings that are defined. */
export function writeAssetSettings(memory: MemoryView, address: Address, settings: AssetSettings): void {
  const setUint32 = (field: layout.Field<"uint32">, value: number | undefined): void => {
    if (value !== undefined) memory.setUint32(address, field, clampToUint32(value))
  }
  const setBool = (field: layout.Field<"bool">, value: boolean | undefined): void => {
    if (value !== undefined) memory.setBool(address, field, value)
  }
  const setFloat64 = (field: layout.Field<"float64">, value: number | undefined): void => {
    if (value !== undefined) memory.setFloat64(address, field, value)
  }
  setUint32(layout.ASSET_SETTINGS_MAX_PAGE_COUNT, settings.maxPageCount)
  setUint32(layout.ASSET_SETTINGS_MATERIAL_COUNT, settings.materialCount)
  setUint32(layout.ASSET_SETTINGS_MAX_REQUEST_COUNT, settings.maxRequestCount)
  setUint32(layout.ASSET_SETTINGS_COALESCE_GAP_BYTES, settings.coalesceGapBytes)
  setUint32(layout.ASSET_SETTINGS_MAX_BATCH_BYTES, settings.maxBatchBytes)
  setBool(layout.ASSET_SETTINGS_IS_UNIFORM_LOD_REDUCTION, settings.isUniformLodReduction)
  setBool(layout.ASSET_SETTINGS_DRAWS_RANGES, settings.drawsRanges)
  setFloat64(layout.ASSET_SETTINGS_PROTECT_MS, settings.protectMs)
  setFloat64(layout.ASSET_SETTINGS_ABORT_GRACE_MS, settings.abortGraceMs)
  setFloat64(layout.ASSET_SETTINGS_ABORT_BELOW_FRACTION, settings.abortBelowFraction)
  setFloat64(layout.ASSET_SETTINGS_COOLDOWN_MS, settings.cooldownMs)
}

/** wasm/runtime/streaming/view.h documents these. Per-frame callers should reuse one object. */
export interface ViewSettings {
  pixelError: number
  /** Groups below this level stay closed. */
  minLevel: number
  centerBias: number
  backfaceMargin: number
  /** The number of moving frames between two renders of the occlusion buffer. 0 renders it in every frame. */
  occlusionInterval: number
  /** 0 selects the default resolution. */
  occlusionCellPx: number
  occlusionTileCells: number
  occlusionBias: number
  /** Must change whenever the view's material flags do. */
  materialFlagsVersion: number
  /** A view is at least as fine as the views whose `casterId` equals its `receiverId`. 0 means none. */
  casterId: number
  receiverId: number
  drawsOutsideFrustum: boolean
  cullsBackfaces: boolean
  /** Whether occluded groups stay closed. */
  cullsOccludedGroups: boolean
  /** Whether occluded clusters are also omitted from the draw list. It requires `cullsOccludedGroups`. */
  cullsOccludedClusters: boolean
}

/** This runs for every cut in every frame, mostly before the JIT inlines anything, so it does not call the setters. */
export function writeViewSettings(memory: MemoryView, address: Address, settings: ViewSettings): void {
  const { uint8, uint32, float32, float64 } = memory
  float32[(address + layout.VIEW_SETTINGS_PIXEL_ERROR) >>> 2] = settings.pixelError
  uint32[(address + layout.VIEW_SETTINGS_MIN_LEVEL) >>> 2] = Math.min(settings.minLevel, layout.UNLIMITED)
  float32[(address + layout.VIEW_SETTINGS_CENTER_BIAS) >>> 2] = settings.centerBias
  float32[(address + layout.VIEW_SETTINGS_BACKFACE_MARGIN) >>> 2] = settings.backfaceMargin
  uint32[(address + layout.VIEW_SETTINGS_OCCLUSION_INTERVAL) >>> 2] = Math.min(
    settings.occlusionInterval,
    layout.UNLIMITED,
  )
  float32[(address + layout.VIEW_SETTINGS_OCCLUSION_CELL_PX) >>> 2] = settings.occlusionCellPx
  uint32[(address + layout.VIEW_SETTINGS_OCCLUSION_TILE_CELLS) >>> 2] = settings.occlusionTileCells
  float32[(address + layout.VIEW_SETTINGS_OCCLUSION_BIAS) >>> 2] = settings.occlusionBias
  uint32[(address + layout.VIEW_SETTINGS_MATERIAL_FLAGS_VERSION) >>> 2] = settings.materialFlagsVersion
  float64[(address + layout.VIEW_SETTINGS_CASTER_ID) >>> 3] = settings.casterId
  float64[(address + layout.VIEW_SETTINGS_RECEIVER_ID) >>> 3] = settings.receiverId
  uint8[address + layout.VIEW_SETTINGS_DRAWS_OUTSIDE_FRUSTUM] = +settings.drawsOutsideFrustum
  uint8[address + layout.VIEW_SETTINGS_CULLS_BACKFACES] = +settings.cullsBackfaces
  uint8[address + layout.VIEW_SETTINGS_CULLS_OCCLUDED_GROUPS] = +settings.cullsOccludedGroups
  uint8[address + layout.VIEW_SETTINGS_CULLS_OCCLUDED_CLUSTERS] = +settings.cullsOccludedClusters
}

/** One row of the core's vertex attribute table. */
export interface VertexAttribute {
  /** The name of the attribute in three.js. */
  readonly name: string
  /**
   * `COMPONENT_FLOAT32`, `COMPONENT_UNORM16` or `COMPONENT_SNORM10`, which packs three components into one 32-bit word.
   */
  readonly componentType: number
  readonly componentCount: number
  /** The size of one vertex's value in an upload batch. */
  readonly sizeBytes: number
  /** The byte offset of the attribute in the core's `FloatVertex`. */
  readonly floatOffset: number
}

export function readVertexAttribute(memory: MemoryView, address: Address): VertexAttribute {
  return {
    name: memory.readString(memory.getUint32(address, layout.VERTEX_STREAM_FORMAT_NAME)),
    componentType: memory.getUint8(address, layout.VERTEX_STREAM_FORMAT_COMPONENT_TYPE),
    componentCount: memory.getUint8(address, layout.VERTEX_STREAM_FORMAT_COMPONENT_COUNT),
    sizeBytes: memory.getUint8(address, layout.VERTEX_STREAM_FORMAT_SIZE_BYTES),
    floatOffset: memory.getUint8(address, layout.VERTEX_STREAM_FORMAT_FLOAT_OFFSET),
  }
}

/**
 * The steps that update a GPU buffer, in order. The arrays are views that are valid until the next call into the
 * module. A list of regions holds three words for each region: source index, destination index and element count.
 */
export interface UploadBatch {
  /** If defined, the buffer is to be reallocated for this many elements. */
  capacity: number | undefined
  /** Copies from the old buffer to the reallocated one. */
  retainedRegions: Uint32Array
  /** The number of elements in `bytes`. */
  count: number
  /** The new elements. Vertices are stored one attribute after another, in the order of the attribute table. */
  bytes: Uint8Array
  /** Copies from `bytes` to the buffer. */
  uploadedRegions: Uint32Array
}

export function readUploadBatch(memory: MemoryView, address: Address): UploadBatch {
  const isReallocated = memory.getBool(address, layout.UPLOAD_BATCH_IS_REALLOCATED)
  return {
    capacity: isReallocated ? memory.getUint32(address, layout.UPLOAD_BATCH_CAPACITY) : undefined,
    retainedRegions: memory.viewArrayAsUint32(address + layout.UPLOAD_BATCH_RETAINED_REGIONS, layout.COPY_REGION_BYTES),
    count: memory.getUint32(address, layout.UPLOAD_BATCH_VERTEX_COUNT),
    bytes: memory.viewArrayAsUint8(address + layout.UPLOAD_BATCH_VERTEX_BYTES),
    uploadedRegions: memory.viewArrayAsUint32(address + layout.UPLOAD_BATCH_UPLOADED_REGIONS, layout.COPY_REGION_BYTES),
  }
}

/** A byte range that the core requires. */
export interface CoreRequest {
  id: number
  assetId: number
  /** The 16 hexadecimal digits in the file's name. Undefined for the head file, which cannot contain its own hash. */
  fileHash: string | undefined
  offset: number
  length: number
}

function formatHex(word: number): string {
  return word.toString(16).padStart(8, "0")
}

export function readRequest(memory: MemoryView, address: Address): CoreRequest {
  const high = memory.getUint32(address, layout.REQUEST_RESULT_FILE_HASH_HIGH)
  const low = memory.getUint32(address, layout.REQUEST_RESULT_FILE_HASH_LOW)
  return {
    id: memory.getUint32(address, layout.REQUEST_RESULT_ID),
    assetId: memory.getUint32(address, layout.REQUEST_RESULT_ASSET_ID),
    fileHash: high || low ? formatHex(high) + formatHex(low) : undefined,
    offset: memory.getUint32(address, layout.REQUEST_RESULT_OFFSET),
    length: memory.getUint32(address, layout.REQUEST_RESULT_LENGTH),
  }
}

/** An intersection with either side of a triangle, in the mesh's model space. The normals are not normalized. */
export interface RayHit {
  point: number[]
  faceNormal: number[]
  normal: number[]
  /** Zero if the build has no UVs. */
  uv: number[]
  materialIndex: number
}

export function readHits(memory: MemoryView, array: Address): RayHit[] {
  const hits: RayHit[] = []
  for (let i = 0; i < memory.getArrayCount(array); i++) {
    const hit = memory.getArrayItems(array) + i * layout.HIT_BYTES
    hits.push({
      point: memory.getFloat64s(hit, layout.HIT_POINT, 3),
      faceNormal: memory.getFloat64s(hit, layout.HIT_FACE_NORMAL, 3),
      normal: memory.getFloat64s(hit, layout.HIT_NORMAL, 3),
      uv: memory.getFloat64s(hit, layout.HIT_UV, 2),
      materialIndex: memory.getUint32(hit, layout.HIT_MATERIAL_INDEX),
    })
  }
  return hits
}

/** An indexed mesh. Its arrays are copies. */
export interface WeldedMesh {
  /** For each material, the end of its range in `indices`. */
  materialEnds: Uint32Array
  indices: Uint32Array
  attributes: { name: string; componentCount: number; values: Float32Array }[]
}

/** Copies one attribute out of the `ARRAY` of `FloatVertex` at `vertices`. */
function readFloatAttribute(memory: MemoryView, vertices: Address, attribute: VertexAttribute): Float32Array {
  const { float32 } = memory
  const { componentCount } = attribute
  const values = new Float32Array(memory.getArrayCount(vertices) * componentCount)
  let source = (memory.getArrayItems(vertices) + attribute.floatOffset) >>> 2
  for (let destination = 0; destination < values.length; destination += componentCount) {
    for (let k = 0; k < componentCount; k++) values[destination + k] = float32[source + k] as number
    source += layout.FLOAT_VERTEX_BYTES / 4
  }
  return values
}

export function readWeldedMesh(
  memory: MemoryView,
  address: Address,
  materialCount: number,
  attributes: readonly VertexAttribute[],
): WeldedMesh {
  const words = memory.viewArrayAsUint32(address + layout.WELDED_MESH_WORDS)
  return {
    materialEnds: words.slice(0, materialCount),
    indices: words.slice(materialCount),
    attributes: attributes.map((attribute) => ({
      name: attribute.name,
      componentCount: attribute.componentCount,
      values: readFloatAttribute(memory, address + layout.WELDED_MESH_VERTICES, attribute),
    })),
  }
}

/** Counts of an asset's admitted pages and directory blocks. The first three add up to the total. */
export interface LoadProgress {
  residentCount: number
  pendingCount: number
  /** These have reached the retry limit. */
  failedCount: number
  /** The running total of pages and blocks that had a valid checksum but could not be decoded. */
  undecodableCount: number
}

export function readProgress(memory: MemoryView, address: Address): LoadProgress {
  return {
    residentCount: memory.getUint32(address, layout.LOAD_PROGRESS_RESIDENT_COUNT),
    pendingCount: memory.getUint32(address, layout.LOAD_PROGRESS_PENDING_COUNT),
    failedCount: memory.getUint32(address, layout.LOAD_PROGRESS_FAILED_COUNT),
    undecodableCount: memory.getUint32(address, layout.LOAD_PROGRESS_UNDECODABLE_COUNT),
  }
}
