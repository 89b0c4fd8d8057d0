// Computes the transforms of a glTF file's nodes, GPU instances and joints.
import type { GLTF } from "@gltf-transform/core"
import { Matrix4 } from "three/src/math/Matrix4.js"
import { Quaternion } from "three/src/math/Quaternion.js"
import { Vector3 } from "three/src/math/Vector3.js"
import { type Accessor, readAccessorValues, resolveAccessor } from "./accessor.ts"
import type { GltfAsset } from "./asset.ts"
import { checkArray, checkNumbers, createMalformedError, createValueError, getExtension, getItem } from "./json.ts"

export interface NodeState {
  worldTransform: Matrix4
  /** False if KHR_node_visibility hides the node or any of its ancestors. */
  isVisible: boolean
}

/** The accessors of EXT_mesh_gpu_instancing. A node without the extension has none, and one instance. */
interface InstanceAccessors {
  count: number
  translations?: Accessor
  rotations?: Accessor
  scales?: Accessor
}

const DEFAULT_TRANSLATION = [0, 0, 0]
const DEFAULT_ROTATION = [0, 0, 0, 1]
const DEFAULT_SCALE = [1, 1, 1]

function composeTransform(
  translation: ArrayLike<number> = DEFAULT_TRANSLATION,
  rotation: ArrayLike<number> = DEFAULT_ROTATION,
  scale: ArrayLike<number> = DEFAULT_SCALE,
): Matrix4 {
  return new Matrix4().compose(
    new Vector3().fromArray(translation),
    new Quaternion().fromArray(rotation).normalize(),
    new Vector3().fromArray(scale),
  )
}

function readLocalTransform({ matrix, translation, rotation, scale }: GLTF.INode, description: string): Matrix4 {
  if (matrix) return new Matrix4().fromArray(checkNumbers(matrix, 16, `the matrix of ${description}`))
  return composeTransform(
    checkNumbers(translation ?? DEFAULT_TRANSLATION, 3, `the translation of ${description}`),
    checkNumbers(rotation ?? DEFAULT_ROTATION, 4, `the rotation of ${description}`),
    checkNumbers(scale ?? DEFAULT_SCALE, 3, `the scale of ${description}`),
  )
}

/** Returns the parent transform of the root nodes, which is the translation by the center of CESIUM_RTC, if any. */
export function readRootTransform(json: GLTF.IGLTF): Matrix4 {
  const center = getExtension<{ center?: number[] }>(json, "CESIUM_RTC")?.center ?? DEFAULT_TRANSLATION
  const [x, y, z] = checkNumbers(center, 3, "the center of CESIUM_RTC")
  return new Matrix4().makeTranslation(x, y, z)
}

/** Returns the nodes of the trees below `rootIndices`, by index, in breadth-first order. */
export function traverseNodes(json: GLTF.IGLTF, rootIndices: number[]): Map<number, NodeState> {
  const root = { worldTransform: readRootTransform(json), isVisible: true }
  const queue = rootIndices.map((nodeIndex) => ({ nodeIndex, parent: root }))
  const states = new Map<number, NodeState>()
  for (const { nodeIndex, parent } of queue) {
    const node = getItem(json.nodes, nodeIndex, "node")
    if (states.has(nodeIndex)) throw createMalformedError(`node ${nodeIndex} is in the scene more than once`)
    const visible = getExtension<{ visible?: boolean }>(node, "KHR_node_visibility")?.visible ?? true
    if (typeof visible !== "boolean")
      throw createValueError(`the visibility of node ${nodeIndex}`, "a boolean", visible)
    const state = {
      worldTransform: readLocalTransform(node, `node ${nodeIndex}`).premultiply(parent.worldTransform),
      isVisible: parent.isVisible && visible,
    }
    states.set(nodeIndex, state)
    for (const childIndex of checkArray(node.children, `the children of node ${nodeIndex}`))
      queue.push({ nodeIndex: childIndex, parent: state })
  }
  return states
}

/** Returns the nodes of all trees, including those that are in no scene. */
export function traverseAllNodes(json: GLTF.IGLTF): Map<number, NodeState> {
  const nodes = checkArray(json.nodes, "nodes")
  const childIndices = new Set(nodes.flatMap((node) => node?.children ?? []))
  const rootIndices = [...nodes.keys()].filter((nodeIndex) => !childIndices.has(nodeIndex))
  return traverseNodes(json, rootIndices)
}

/** Returns the world transform of each joint of a skin, times its inverse bind matrix. */
export async function readJointTransforms(
  asset: GltfAsset,
  skinIndex: number,
  nodeStates: Map<number, NodeState>,
): Promise<Matrix4[]> {
  const description = `skin ${skinIndex}`
  const { joints, inverseBindMatrices } = getItem(asset.json.skins, skinIndex, "skin")
  const transforms = checkArray(joints, `the joints of ${description}`).map((nodeIndex) => {
    const state = nodeStates.get(nodeIndex)
    if (state) return state.worldTransform.clone()
    throw createValueError(`a joint of ${description}`, "the index of a node in a tree", nodeIndex)
  })
  if (transforms.length === 0) throw createMalformedError(`${description} has no joints`)
  if (inverseBindMatrices === undefined) return transforms

  const accessor = await resolveAccessor(asset, inverseBindMatrices, "matrices")
  if (accessor.count < transforms.length)
    throw createValueError(
      `the inverse bind matrix count of ${description}`,
      `at least ${transforms.length}`,
      accessor.count,
    )
  const elements = readAccessorValues(accessor, `the inverse bind matrices of ${description}`)
  return transforms.map((transform, i) => transform.multiply(new Matrix4().fromArray(elements, 16 * i)))
}

export async function resolveInstanceAccessors(
  asset: GltfAsset,
  node: GLTF.INode,
  description: string,
): Promise<InstanceAccessors> {
  const instancing = getExtension<{ attributes?: Record<string, number> }>(node, "EXT_mesh_gpu_instancing")
  const { TRANSLATION, ROTATION, SCALE, ...otherAttributes } = instancing?.attributes ?? {}
  for (const semantic of Object.keys(otherAttributes))
    asset.context.ignoredFeatures.add(`the instance attribute ${JSON.stringify(semantic)}`)
  const translations = TRANSLATION === undefined ? undefined : await resolveAccessor(asset, TRANSLATION, "translations")
  const rotations = ROTATION === undefined ? undefined : await resolveAccessor(asset, ROTATION, "rotations")
  const scales = SCALE === undefined ? undefined : await resolveAccessor(asset, SCALE, "scales")
  const count = (translations ?? rotations ?? scales)?.count ?? 1
  if ([translations, rotations, scales].some((accessor) => accessor && accessor.count !== count))
    throw createMalformedError(`the instance attributes of ${description} differ in length`)
  return { count, translations, rotations, scales }
}

/** Returns the transform of each instance relative to its node. */
export function readInstanceTransforms(accessors: InstanceAccessors, description: string): Matrix4[] {
  function readFiniteValues(accessor: Accessor | undefined): Float64Array | undefined {
    const values = accessor && readAccessorValues(accessor, `the instances of ${description}`)
    if (values && !values.every(Number.isFinite))
      throw createMalformedError(`an instance of ${description} has a transform that is not finite`)
    return values
  }
  const translations = readFiniteValues(accessors.translations)
  const rotations = readFiniteValues(accessors.rotations)
  const scales = readFiniteValues(accessors.scales)
  return Array.from({ length: accessors.count }, (_, i) =>
    composeTransform(translations?.subarray(3 * i), rotations?.subarray(4 * i), scales?.subarray(3 * i)),
  )
}
