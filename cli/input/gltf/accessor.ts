// Resolves a glTF accessor to a byte range in a file. A sparse accessor is first expanded into the scratch file.
import type { GLTF } from "@gltf-transform/core"
import { allocateBuffer, type FileRange, readFileRange } from "../file-range.ts"
import type { GltfAsset } from "./asset.ts"
import { checkUint, createMalformedError, createValueError, getItem, MAX_UINT32 } from "./json.ts"

export interface AccessorLayout {
  count: number
  componentType: number
  componentCount: number
  isNormalized: boolean
}

export interface Accessor extends AccessorLayout, FileRange {
  byteStride: number
}

/** The members with which an accessor, or a part of a sparse one, refers to its data. */
interface DataReference {
  bufferView?: number
  byteOffset?: number
}

const INT8 = 5120
const UINT8 = 5121
const INT16 = 5122
const UINT16 = 5123
export const UINT32 = 5125
export const FLOAT = 5126

/** A normalized integer is divided by its type's `maxValue`. */
const COMPONENT_TYPES: Record<
  number,
  { bytes: number; maxValue?: number; read(data: Buffer, offset: number): number }
> = {
  [INT8]: { bytes: 1, maxValue: 127, read: (data, offset) => data.readInt8(offset) },
  [UINT8]: { bytes: 1, maxValue: 255, read: (data, offset) => data.readUInt8(offset) },
  [INT16]: { bytes: 2, maxValue: 32767, read: (data, offset) => data.readInt16LE(offset) },
  [UINT16]: { bytes: 2, maxValue: 65535, read: (data, offset) => data.readUInt16LE(offset) },
  [UINT32]: { bytes: 4, maxValue: MAX_UINT32, read: (data, offset) => data.readUInt32LE(offset) },
  [FLOAT]: { bytes: 4, read: (data, offset) => data.readFloatLE(offset) },
}

const ATTRIBUTE_COMPONENT_TYPES = [INT8, UINT8, INT16, UINT16, FLOAT]
const INDEX_COMPONENT_TYPES = [UINT8, UINT16, UINT32]
const COMPONENT_COUNTS = new Map(Object.entries({ SCALAR: 1, VEC2: 2, VEC3: 3, VEC4: 4, MAT4: 16 }))

const ALLOWED_COMPONENT_COUNTS = {
  positions: [3],
  normals: [3],
  uvs: [2],
  colors: [3, 4],
  indices: [1],
  translations: [3],
  rotations: [4],
  scales: [3],
  joints: [4],
  weights: [4],
  matrices: [16],
}

export type AccessorUsage = keyof typeof ALLOWED_COMPONENT_COUNTS

export function getElementBytes({ componentCount, componentType }: AccessorLayout): number {
  return componentCount * COMPONENT_TYPES[componentType].bytes
}

function describeAccessor(index: number, usage: AccessorUsage): string {
  return `accessor ${index} (${usage})`
}

export function readAccessorLayout(json: GLTF.IGLTF, index: number, usage: AccessorUsage): AccessorLayout {
  const accessor = getItem(json.accessors, index, "accessor")
  const description = describeAccessor(index, usage)
  const { type, componentType } = accessor
  const componentCount = COMPONENT_COUNTS.get(type) ?? 0
  const allowedComponentTypes = usage === "indices" ? INDEX_COMPONENT_TYPES : ATTRIBUTE_COMPONENT_TYPES
  if (!ALLOWED_COMPONENT_COUNTS[usage].includes(componentCount) || !allowedComponentTypes.includes(componentType))
    throw createMalformedError(
      `${description} has a type that glTF does not allow for ${usage}: ${JSON.stringify({ type, componentType })}`,
    )
  const count = checkUint(accessor.count, `the count of ${description}`, MAX_UINT32)
  // glTF requires integer colors to be normalized, but some exporters omit the flag.
  const isNormalized = usage === "colors" || (accessor.normalized === true && usage !== "joints")
  return { count, componentType, componentCount, isNormalized }
}

async function resolveData(
  asset: GltfAsset,
  reference: DataReference | undefined,
  layout: AccessorLayout,
  description: string,
): Promise<Accessor> {
  if (reference?.bufferView === undefined) throw createMalformedError(`${description} has no buffer view`)
  const view = await asset.resolveBufferView(reference.bufferView)
  const byteOffset = checkUint(reference.byteOffset ?? 0, `the offset of ${description}`)
  const elementBytes = getElementBytes(layout)
  const byteStride = view.byteStride || elementBytes
  if (byteStride < elementBytes)
    throw createValueError(`the stride of ${description}`, `at least ${elementBytes} bytes`, byteStride)
  const length = layout.count === 0 ? 0 : (layout.count - 1) * byteStride + elementBytes
  if (byteOffset + length > view.length)
    throw createMalformedError(`${description} has ${layout.count} elements, more than its buffer view holds`)
  return { ...layout, path: view.path, offset: view.offset + byteOffset, length, byteStride }
}

/** Returns every component of every element. It is meant for short accessors: the native tool reads the geometry. */
export function readAccessorValues(accessor: Accessor, description: string): Float64Array {
  const { count, componentCount, byteStride, isNormalized } = accessor
  const { bytes, maxValue, read } = COMPONENT_TYPES[accessor.componentType]
  const data = readFileRange(accessor, description)
  const values = new Float64Array(count * componentCount)
  for (let element = 0; element < count; element++) {
    for (let component = 0; component < componentCount; component++) {
      const value = read(data, element * byteStride + component * bytes)
      values[element * componentCount + component] = isNormalized && maxValue ? Math.max(value / maxValue, -1) : value
    }
  }
  return values
}

async function readSparseIndices(
  asset: GltfAsset,
  sparse: GLTF.IAccessorSparse,
  elementCount: number,
  description: string,
): Promise<Float64Array> {
  const count = checkUint(sparse.count, `the sparse count of ${description}`, elementCount)
  const componentType = sparse.indices?.componentType
  if (!INDEX_COMPONENT_TYPES.includes(componentType))
    throw createValueError(`the sparse index type of ${description}`, "an unsigned integer type", componentType)
  const layout = { count, componentType, componentCount: 1, isNormalized: false }
  const indices = readAccessorValues(await resolveData(asset, sparse.indices, layout, description), description)
  const invalidIndex = indices.find((index) => index >= elementCount)
  if (invalidIndex !== undefined)
    throw createValueError(`a sparse index of ${description}`, `less than ${elementCount}`, invalidIndex)
  return indices
}

async function expandSparseAccessor(
  asset: GltfAsset,
  accessor: GLTF.IAccessor,
  layout: AccessorLayout,
  description: string,
): Promise<Accessor> {
  const sparse = accessor.sparse as GLTF.IAccessorSparse
  const elementBytes = getElementBytes(layout)
  const dense = allocateBuffer(layout.count * elementBytes, description)

  /** Copies element `i` of `reference` to `targetIndices[i]`, or without them copies all elements in order. */
  async function copyElements(reference: DataReference | undefined, targetIndices?: Float64Array): Promise<void> {
    const count = targetIndices?.length ?? layout.count
    const source = await resolveData(asset, reference, { ...layout, count }, description)
    const data = readFileRange(source, description)
    for (let i = 0; i < count; i++) {
      const sourceOffset = i * source.byteStride
      const targetOffset = (targetIndices?.[i] ?? i) * elementBytes
      for (let byte = 0; byte < elementBytes; byte++) dense[targetOffset + byte] = data[sourceOffset + byte]
    }
  }

  const sparseIndices = await readSparseIndices(asset, sparse, layout.count, description)
  if (accessor.bufferView !== undefined) await copyElements(accessor)
  await copyElements(sparse.values, sparseIndices)
  return { ...layout, ...asset.context.scratchFile.append(dense), byteStride: elementBytes }
}

export async function resolveAccessor(asset: GltfAsset, index: number, usage: AccessorUsage): Promise<Accessor> {
  const layout = readAccessorLayout(asset.json, index, usage)
  const accessor = getItem(asset.json.accessors, index, "accessor")
  const description = describeAccessor(index, usage)
  if (accessor.sparse) return expandSparseAccessor(asset, accessor, layout, description)
  return resolveData(asset, accessor, layout, description)
}
