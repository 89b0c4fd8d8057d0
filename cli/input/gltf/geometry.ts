// Selects the accessors of a glTF primitive that a build uses.
import type { GLTF } from "@gltf-transform/core"
import { type Accessor, type AccessorUsage, getElementBytes, readAccessorLayout, resolveAccessor } from "./accessor.ts"
import type { GltfAsset } from "./asset.ts"
import { checkArray, checkUint, createMalformedError, getExtension, getItem } from "./json.ts"

export type VertexAttributes = Partial<Record<"positions" | "normals" | "uvs" | "colors", Accessor>>

export interface MorphTarget extends VertexAttributes {
  weight: number
}

export interface Geometry extends VertexAttributes {
  indices?: Accessor
  /** The targets whose weights are not zero. */
  morphTargets: MorphTarget[]
  /** It is empty unless the primitive is skinned. */
  influenceSets: { joints?: Accessor; weights?: Accessor }[]
  /** glTF's `mode`. */
  topology: number
}

export interface GeometryOptions {
  uvSetIndex: number
  morphWeights: number[]
  isSkinned: boolean
}

interface DracoExtension {
  bufferView: number
  attributes?: Record<string, number>
}

interface UsedAttribute<Usage = AccessorUsage> {
  semantic: string
  usage: Usage
}

interface DracoGeometry {
  /** The decoded attributes, by semantic. */
  attributes: Map<string, Accessor>
  indices: Accessor
}

/** The modes between `points` and `triangles` are lines, and the one between `triangles` and `fan` is a strip. */
const MODES = { points: 0, triangles: 4, fan: 6 }

function describeIgnoredAttribute(semantic: string): string {
  if (semantic.startsWith("COLOR_")) return "additional color sets"
  if (semantic.startsWith("TEXCOORD_")) return "additional UV sets"
  if (/^(JOINTS|WEIGHTS)_/.test(semantic)) return "joint weights without a skin"
  if (semantic === "TANGENT") return "tangents"
  return `the attribute ${JSON.stringify(semantic)}`
}

/** Returns the feature to report if `primitive` has no triangles, and otherwise undefined. */
export function describeIgnoredPrimitive(primitive: GLTF.IMeshPrimitive): string | undefined {
  const mode = checkUint(primitive.mode ?? MODES.triangles, "a primitive's mode", MODES.fan)
  if (mode === MODES.points) return "points"
  if (mode < MODES.triangles) return "lines"
  if (primitive.attributes?.POSITION === undefined) return "primitives without positions"
  return undefined
}

export function countTriangles({ topology, indices, positions }: Geometry): number {
  const cornerCount = positions?.count ? (indices ?? positions).count : 0
  return topology === MODES.triangles ? Math.floor(cornerCount / 3) : Math.max(cornerCount - 2, 0)
}

/** Decodes the indices and those attributes that the Draco data holds. The primitive may have uncompressed ones too. */
async function readDracoGeometry(
  asset: GltfAsset,
  primitive: GLTF.IMeshPrimitive,
  usedAttributes: UsedAttribute[],
  description: string,
): Promise<DracoGeometry | undefined> {
  const draco = getExtension<DracoExtension>(primitive, "KHR_draco_mesh_compression")
  if (!draco) return undefined
  const compressed = usedAttributes.filter(({ semantic }) => draco.attributes?.[semantic] !== undefined)
  const layouts = compressed.map(({ semantic, usage }) =>
    readAccessorLayout(asset.json, primitive.attributes[semantic], usage),
  )
  const dracoAttributes = compressed.map(({ semantic }) => ({
    id: checkUint(draco.attributes?.[semantic], `a Draco attribute of ${description}`),
    accessor: getItem(asset.json.accessors, primitive.attributes[semantic], "accessor"),
  }))
  const { decodeDraco } = await import("./draco.ts")
  const accessors = await decodeDraco(await asset.readBufferView(draco.bufferView), dracoAttributes, description)

  const indexLayout = { componentCount: 1, isNormalized: false }
  const stored = accessors.map(({ values, count, componentType }, i) => {
    const { componentCount, isNormalized } = layouts[i] ?? indexLayout
    const layout = { count, componentType, componentCount, isNormalized }
    return { ...layout, ...asset.context.scratchFile.append(values), byteStride: getElementBytes(layout) }
  })
  const attributes = new Map(compressed.map(({ semantic }, i) => [semantic, stored[i]]))
  return { attributes, indices: stored[compressed.length] }
}

/** Returns `JOINTS_0`, `WEIGHTS_0`, `JOINTS_1` and so on. */
function listSkinAttributes({ attributes }: GLTF.IMeshPrimitive, description: string): UsedAttribute[] {
  const skinAttributes: UsedAttribute[] = []
  for (let setIndex = 0; attributes[`JOINTS_${setIndex}`] !== undefined; setIndex++) {
    if (attributes[`WEIGHTS_${setIndex}`] === undefined)
      throw createMalformedError(`${description} has JOINTS_${setIndex} but no WEIGHTS_${setIndex}`)
    skinAttributes.push(
      { semantic: `JOINTS_${setIndex}`, usage: "joints" },
      { semantic: `WEIGHTS_${setIndex}`, usage: "weights" },
    )
  }
  return skinAttributes
}

async function readMorphTargets(
  asset: GltfAsset,
  primitive: GLTF.IMeshPrimitive,
  vertexAttributes: UsedAttribute<keyof VertexAttributes>[],
  morphWeights: number[],
  description: string,
): Promise<MorphTarget[]> {
  const gltfTargets = checkArray(primitive.targets, `the morph targets of ${description}`)
  const morphTargets: MorphTarget[] = []
  for (const targetIndex of gltfTargets.keys()) {
    const weight = morphWeights[targetIndex] ?? 0
    if (weight === 0) {
      asset.context.ignoredFeatures.add("morph targets with a weight of 0")
      continue
    }
    const accessorIndices = getItem(gltfTargets, targetIndex, "morph target")
    const target: MorphTarget = { weight }
    for (const { semantic, usage } of vertexAttributes) {
      const accessorIndex = accessorIndices[semantic]
      if (accessorIndex === undefined) continue
      // An accessor without data consists of zeros, which displace nothing.
      const { bufferView, sparse } = getItem(asset.json.accessors, accessorIndex, "accessor")
      if (bufferView !== undefined || sparse) target[usage] = await resolveAccessor(asset, accessorIndex, usage)
    }
    morphTargets.push(target)
  }
  return morphTargets
}

export async function readGeometry(
  asset: GltfAsset,
  primitive: GLTF.IMeshPrimitive,
  { uvSetIndex, morphWeights, isSkinned }: GeometryOptions,
  description: string,
): Promise<Geometry> {
  const supportedAttributes: UsedAttribute<keyof VertexAttributes>[] = [
    { semantic: "POSITION", usage: "positions" },
    { semantic: "NORMAL", usage: "normals" },
    { semantic: `TEXCOORD_${uvSetIndex}`, usage: "uvs" },
    { semantic: "COLOR_0", usage: "colors" },
  ]
  const vertexAttributes = supportedAttributes.filter(({ semantic }) => primitive.attributes[semantic] !== undefined)
  const skinAttributes = isSkinned ? listSkinAttributes(primitive, description) : []
  const usedAttributes = [...vertexAttributes, ...skinAttributes]
  const morphTargets = await readMorphTargets(asset, primitive, vertexAttributes, morphWeights, description)
  const usedSemantics = new Set(usedAttributes.map(({ semantic }) => semantic))
  for (const semantic of Object.keys(primitive.attributes))
    if (!usedSemantics.has(semantic)) asset.context.ignoredFeatures.add(describeIgnoredAttribute(semantic))

  const draco = await readDracoGeometry(asset, primitive, usedAttributes, description)
  const resolveAttribute = async ({ semantic, usage }: UsedAttribute) =>
    draco?.attributes.get(semantic) ?? resolveAccessor(asset, primitive.attributes[semantic], usage)
  const topology = draco ? MODES.triangles : (primitive.mode ?? MODES.triangles)
  const geometry: Geometry = { topology, indices: draco?.indices, morphTargets, influenceSets: [] }
  for (const attribute of vertexAttributes) geometry[attribute.usage] = await resolveAttribute(attribute)
  for (let i = 0; i < skinAttributes.length; i += 2) {
    const joints = await resolveAttribute(skinAttributes[i])
    geometry.influenceSets.push({ joints, weights: await resolveAttribute(skinAttributes[i + 1]) })
  }
  if (primitive.indices !== undefined) geometry.indices ??= await resolveAccessor(asset, primitive.indices, "indices")
  return geometry
}
