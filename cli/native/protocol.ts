// The requests, callbacks and results of every command of the native tool. native/commands/ is the other side:
// request.h gives the encoding of requests and of responses to callbacks, and reply.h that of replies.
//
// An omitted optional field takes the tool's default, and an omitted flag is false. A number that is not finite in the
// tool arrives as NaN. Lengths and errors are in source units, and lists of levels start with the finest.
import type { PageRange } from "../../js/format/legacy-manifest.ts"
import type { Bounds, Point } from "../../js/format/manifest.ts"

export interface NativeCommands {
  build: { request: BuildRequest; callbacks: BuildCallbacks; result: BuildResult }
  inspect: { request: InspectRequest; callbacks: InspectCallbacks; result: InspectResult }
  lod: { request: LodRequest; callbacks: LodCallbacks; result: LodResult }
  measure: { request: MeasureRequest; callbacks: InputCallbacks; result: MeasureResult }
  repack: { request: RepackRequest; callbacks: Record<never, never>; result: RepackResult }
}

/** One line of the tool's output. The remaining members are a callback's parameters, or the command's result. */
export type Reply = { type: "progress"; percent: number } | { type: "callback"; name: string } | { type: "result" }

/** The tool waits for the response. A callback that throws stops the tool, and its error becomes the command's. */
type Callback<Parameters, Response = void> = (parameters: Parameters) => Response | Promise<Response>

/** A string with one character for each byte, since the names in a mesh file or a directory need not be UTF-8. */
export type ByteString = string

/** A 64-bit content hash, as 16 lowercase hexadecimal digits. */
type Hash = string

interface ThreadFields {
  /** The default is one thread for each core. */
  threadCount?: number
}

export interface AttributeFlags {
  hasUvs: boolean
  hasColors: boolean
}

export interface LevelTotals {
  pages: number
  clusters: number
  triangles: number
  bytes: number
}

/** The `BuildReport` of native/storage/report.h. */
export interface NativeBuildReport extends AttributeFlags {
  headHash: Hash
  bytes: number
  droppedTriangleCount: number
  /** The source vertices with a NaN or out-of-range UV coordinate, which became zero. */
  repairedUvCount: number
  /** The source triangles that are stored above level 0. Only a repacked build has any. */
  carriedTriangleCount: number
  /** The largest distance that quantization moved a vertex. */
  displacement: number
  gridStep: number
  origin: Point
  bounds: Bounds
  levels: LevelTotals[]
}

/** Statistics of the distance between two surfaces, from native/mesh/surface_distance.h. */
export interface Distances {
  mean: number
  p50: number
  p95: number
  max: number
}

// Inputs, for the commands build, lod and measure

export interface InputFields {
  /** `format` is "gltf", or a name in the table of native/input/mesh_file.c. */
  inputs: { path: string; format: string }[]
  isZUp?: boolean
  /** The name or index of the one object or solid to read from each file that is not glTF. */
  meshSelector?: string
}

export interface InputCallbacks {
  getGltfScene: Callback<{ inputIndex: number }, GltfSceneFields>
  /** The tool calls this once, after it has opened every input. */
  resolveMaterials: Callback<{ inputs: OpenedInput[] }, MaterialRemapFields>
}

/** The lists are empty for a glTF file. */
export interface OpenedInput extends AttributeFlags {
  /** For each material, OBJ's `usemtl` name or PLY's `TextureFile`, or an empty string. */
  materialNames: ByteString[]
  /** The arguments of each of OBJ's `mtllib` statements. */
  materialLibraries: ByteString[]
  /** Whether an OBJ file has a `usemtl` statement, even outside of the selected mesh. */
  hasMaterialStatements: boolean
  /** The indices of the OBJ materials that are used with a vertex color other than white. */
  vertexColoredMaterials: number[]
  ignoredFeatures: ByteString[]
  warnings: ByteString[]
}

export interface MaterialRemapFields {
  keepColors: boolean
  /** Gives each material of each input its index in the merged model. */
  inputs: { materials: { mergedIndex: number }[] }[]
}

export interface GltfSceneFields {
  /** The files that hold the accessors' data. */
  buffers: { path: string }[]
  /** A joint's transform is its world transform times its inverse bind matrix. */
  skins: { joints: GltfTransformFields[] }[]
  meshes: {
    meshIndex: number
    /** An index into `skins`. It applies to the primitives that have influence sets. */
    skinIndex?: number
    primitives: GltfPrimitiveFields[]
    instances: GltfTransformFields[]
  }[]
}

export interface GltfTransformFields {
  /** A column-major 4 x 4 matrix without its last row. */
  transform: number[]
}

export interface GltfAttributeFields {
  positions?: GltfAccessorFields
  normals?: GltfAccessorFields
  uvs?: GltfAccessorFields
  colors?: GltfAccessorFields
}

export interface GltfPrimitiveFields extends GltfAttributeFields {
  primitiveIndex: number
  /** glTF's `mode`. */
  topology: number
  materialIndex: number
  indices?: GltfAccessorFields
  morphTargets: (GltfAttributeFields & { weight: number })[]
  /** The attributes `JOINTS_n` and `WEIGHTS_n`. */
  influenceSets: { joints?: GltfAccessorFields; weights?: GltfAccessorFields }[]
  /** Makes each UV `scale * stored value + offset`. Both have two components. */
  uvDequantization?: { scale: number[]; offset: number[] }
}

export interface GltfAccessorFields {
  count: number
  /** An index into `GltfSceneFields.buffers`. */
  bufferIndex: number
  /** The offset of the first element from the start of the file. */
  byteOffset: number
  byteStride: number
  componentType: number
  componentCount: number
  isNormalized: boolean
}

// Textures, for the commands build and lod

export interface TextureFields {
  /** The color maps that may be streamed or baked. `path` is the file of a map's mip pyramid, for a build. */
  maps: { path?: string; width: number; height: number }[]
  /** The model's materials, followed by any that exist only for baked levels. */
  materials: TextureMaterialFields[]
}

export interface TextureMaterialFields {
  mapIndex?: number
  /** The material that replaces this one where its map is baked. */
  bakedMaterialIndex?: number
  ignoresVertexColors: boolean
  /** As in a manifest's `TextureRecord`. */
  uvTransform: number[]
}

/** Where native/texture/pyramid.h stores a map's mip levels in its file. */
export interface PyramidLayout {
  /** Colors are stored in blocks of this many texels. */
  blockWidth: number
  blockHeight: number
  /** The offsets are in bytes. The finest level has no coverage. */
  levels: { width: number; height: number; colorOffset: number; coverageOffset: number }[]
}

// build

/** The settings are those of native/builder/common/build_def.h. */
export interface BuildRequest extends InputFields, ThreadFields {
  outputDirectory: string
  tempDirectory: string
  memoryLimitBytes: number
  positionBits?: number
  gridStep?: number
  maxClusterTriangles?: number
  maxClusterVertices?: number
  groupClusters?: number
  maxGroupClusters?: number
  targetTriangleCount?: number
  lockBorder?: boolean
  permissive?: boolean
  regularize?: boolean
}

export interface BuildTextureFields extends TextureFields {
  keepUvs: boolean
  /** The most texels that one UV unit spans in any map, after its transform. */
  maxTextureSize: number
  /** The part of `memoryLimitBytes` that the CLI uses during the build. */
  cliMemoryBytes: number
}

/** The tool calls these in order, and the last two only if there are maps. Their lists are in the order of `maps`. */
export interface BuildCallbacks extends InputCallbacks {
  prepareTextures: Callback<object, BuildTextureFields>
  /** Returns once each map's file has its finest level. A repeating map can be neither streamed nor baked. */
  decodeMaps: Callback<{ maps: { isRepeating: boolean }[] }>
  /** Announces that the files have their mip levels. It should return at once, since the build waits for it. */
  encodeTiles: Callback<{ pyramids: PyramidLayout[] }>
}

export interface BuildResult {
  report: NativeBuildReport
  /** The finest level that was simplified across UV or color seams, or 0 if none was. */
  seamLevel: number
  peakResidentBytes: number
  spilledBytes: number
  stageSeconds: { reading: number; clustering: number; levels: number; writing: number }
}

// inspect

export interface StoredBuildFields {
  buildDirectory: string
  headHash: Hash
}

export interface InspectRequest extends StoredBuildFields, ThreadFields {
  /** Counts triangle defects and open edges. */
  scan?: boolean
  /** Counts the groups that change their border, instead of failing on the first. */
  allowCracks?: boolean
  /** Calls `downloadFile` before each file is read. */
  isRemote?: boolean
}

export interface InspectCallbacks {
  /** Returns once the file is in `buildDirectory`. */
  downloadFile?: Callback<{ hash: Hash }>
}

export interface GeometryScan {
  /** The count at level 0. */
  openEdges: number
  levels: { degenerate: number; inverted: number; folded: number }[]
}

export interface InspectResult {
  report: NativeBuildReport
  /** One more than the highest material index of any cluster. */
  materialCount: number
  crackedGroupCount: number
  scan?: GeometryScan
}

// measure

export interface MeasureRequest extends StoredBuildFields, InputFields, ThreadFields {}

export interface LevelMeasurement {
  /** The range of the errors that the level's triangles declare. */
  declared: { min: number; max: number }
  measured: Distances
  /** The fraction of the surface that is within its declared error. */
  within: number
  /** The largest distance, as a multiple of the declared error. */
  worst: number
}

export interface MeasureResult {
  levels: LevelMeasurement[]
}

// lod

export interface LodRequest extends InputFields, ThreadFields {
  /** Receives `INPUT-LEVEL` (native/lod/primitives.h) for each level, and `INPUT-LEVEL.rgb` for each baked texture. */
  outputDirectory: string
  levels: { targetError: number }[]
  /** Makes each target error a fraction of its input's extent. */
  areErrorsRelative?: boolean
  normalWeight: number
  uvWeight: number
  lockBorder?: boolean
  /** The resolution of a baked texture, in texels for each length of the level's error. */
  texelsPerError: number
}

export interface LodCallbacks extends InputCallbacks {
  prepareTextures: Callback<object, TextureFields>
  /** Returns once the map's finest level is in the file `INPUT-MAP.v` in `outputDirectory`. */
  unpackMap: Callback<{ inputIndex: number; mapIndex: number }>
}

/** Whether a level was baked, or why not. native/lod/chain.h describes each case. */
export type BakeStatus = "notNeeded" | "baked" | "unsupported" | "finestLevel" | "insufficientGain" | "textureTooLarge"

export interface LodLevel {
  targetError: number
  /** The simplifier's own estimate. */
  reportedError: number
  measured: Distances
  triangleCount: number
  /** The distinct positions that the level uses. */
  positionCount: number
  /** The positions on a UV or material seam. */
  seamPositionCount: number
  /** The positions on the input's outer border. */
  borderPositionCount: number
  bakeStatus: BakeStatus
  bakedTextureSize?: [width: number, height: number]
}

/** The levels of one input. The counts are those of the source. */
export interface LodChain extends AttributeFlags {
  triangleCount: number
  droppedTriangleCount: number
  borderPositionCount: number
  origin: Point
  /** The bounds relative to `origin`. */
  localBounds: Bounds
  levels: LodLevel[]
}

export interface LodResult {
  chains: LodChain[]
}

// repack

export interface QuantizationGrid {
  origin: Point
  step: number
}

/** What the manifest of a build in format 2, 3 or 4 says about its pages. */
export interface LegacyLayout {
  format: number
  positionGrid: QuantizationGrid
  recordGrid: QuantizationGrid
  boundingSphere: { center: Point; radius: number }
  roots: PageRange[]
}

export interface LegacySourceFields extends LegacyLayout {
  pageCount: number
  maxPageClusters: number
  levels: { path: string }[]
}

export type RepackSourceFields = { source: StoredBuildFields } | { legacySource: LegacySourceFields }

export type RepackRequest = RepackSourceFields &
  ThreadFields & {
    outputDirectory: string
    outputFormat: number
    /** The default keeps the source's grid. */
    positionBits?: number
  }

/** What the pages of a build in format 2, 3 or 4 contain. */
export interface LegacyTotals {
  levels: LevelTotals[]
  sourceTriangleCount: number
  rootTriangleCount: number
  maxima: { maxPageVertices: number; maxPageIndices: number; maxPageClusters: number; maxClusterVertices: number }
}

/** Each count is of the clusters whose record violates an invariant of the hierarchy. */
export interface LegacySourceReport {
  totals: LegacyTotals
  /** The bounding sphere is not contained in its parent's. */
  unnestedSphereCount: number
  /** The radius is the largest that format 4 can store. */
  saturatedSphereCount: number
  /** The error exceeds its parent's. */
  unnestedErrorCount: number
}

export interface LegacyOutputReport extends LegacyLayout {
  format: 3 | 4
  totals: LegacyTotals
}

export interface RepackResult {
  /** With `legacyOutput`, it has no head, levels or bytes. */
  report: NativeBuildReport
  /** Present if the source is in format 2, 3 or 4. */
  legacySource?: LegacySourceReport
  /** Present if the output is in format 3 or 4. */
  legacyOutput?: LegacyOutputReport
}
