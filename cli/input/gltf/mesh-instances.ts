// Lists the mesh instances that a viewer shows for a glTF file's default scene at rest, or the one that --mesh selects.
import type { GLTF } from "@gltf-transform/core"
import type { Matrix4 } from "three/src/math/Matrix4.js"
import type { GltfAsset } from "./asset.ts"
import { checkArray, checkNumber, checkUint, getExtension, getItem } from "./json.ts"
import {
  type NodeState,
  readInstanceTransforms,
  readRootTransform,
  resolveInstanceAccessors,
  traverseNodes,
} from "./node-transforms.ts"

/** A mesh with the morph weights and the skin that deform it. */
export interface MeshPose {
  meshIndex: number
  morphWeights: number[]
  skinIndex?: number
}

export interface MeshInstances extends MeshPose {
  /** The world transform of each instance. */
  transforms: Matrix4[]
}

interface MeshNode extends NodeState {
  node: GLTF.INode
  description: string
}

/** Each instance of a primitive takes several hundred bytes of memory, however few triangles it has. */
const MAX_PRIMITIVE_INSTANCES = 4_000_000

function createUntransformedNode(json: GLTF.IGLTF, meshIndex: number): MeshNode {
  const description = `mesh ${meshIndex}`
  return { node: { mesh: meshIndex }, description, worldTransform: readRootTransform(json), isVisible: true }
}

/** Returns the nodes of the default scene that have a mesh, including the hidden ones. */
function listMeshNodes(json: GLTF.IGLTF): MeshNode[] {
  // A file without a scene is a library of meshes, each of which is used once, untransformed.
  if (checkArray(json.scenes, "scenes").length === 0)
    return checkArray(json.meshes, "meshes").map((_, meshIndex) => createUntransformedNode(json, meshIndex))
  const rootIndices = checkArray(getItem(json.scenes, json.scene ?? 0, "scene").nodes, "the scene's nodes")
  const meshNodes: MeshNode[] = []
  for (const [nodeIndex, state] of traverseNodes(json, rootIndices)) {
    const node = getItem(json.nodes, nodeIndex, "node")
    if (node.mesh !== undefined) meshNodes.push({ ...state, node, description: `node ${nodeIndex}` })
  }
  return meshNodes
}

function readPose(json: GLTF.IGLTF, { node, description }: MeshNode): MeshPose {
  const mesh = getItem(json.meshes, node.mesh, "mesh")
  const weights = checkArray(node.weights ?? mesh.weights, `the morph weights of ${description}`)
  const morphWeights = weights.map((weight) => checkNumber(weight, `a morph weight of ${description}`))
  // EXT_mesh_gpu_instancing does not define skinned instances, and three.js draws them without the skin.
  const isSkinned = node.skin !== undefined && !getExtension(node, "EXT_mesh_gpu_instancing")
  return {
    meshIndex: node.mesh as number,
    morphWeights: morphWeights.some((weight) => weight !== 0) ? morphWeights : [],
    skinIndex: isSkinned ? checkUint(node.skin, `the skin of ${description}`) : undefined,
  }
}

/** Groups the instances of `meshNodes` by pose, in order of first use. */
async function groupInstances(asset: GltfAsset, meshNodes: MeshNode[]): Promise<MeshInstances[]> {
  const { json } = asset
  const groups = new Map<string, MeshInstances>()
  let primitiveInstanceCount = 0
  for (const meshNode of meshNodes) {
    const { node, description, worldTransform } = meshNode
    const pose = readPose(json, meshNode)
    const mesh = getItem(json.meshes, node.mesh, "mesh")
    const primitiveCount = checkArray(mesh.primitives, `the primitives of mesh ${node.mesh}`).length
    const accessors = await resolveInstanceAccessors(asset, node, description)
    primitiveInstanceCount += accessors.count * Math.max(primitiveCount, 1)
    if (primitiveInstanceCount > MAX_PRIMITIVE_INSTANCES)
      throw new Error(
        `the scene has more than ${MAX_PRIMITIVE_INSTANCES} primitive instances. Build one mesh, and instance it at run time`,
      )
    const { transforms } = groups.getOrInsertComputed(JSON.stringify(pose), () => ({ ...pose, transforms: [] }))
    for (const transform of readInstanceTransforms(accessors, description))
      transforms.push(transform.premultiply(worldTransform))
  }
  return [...groups.values()].filter(({ transforms }) => transforms.length > 0)
}

function findMeshIndex(json: GLTF.IGLTF, selector: string): number {
  const meshes = checkArray(json.meshes, "meshes")
  const matchingIndices = [...meshes.keys()].filter((index) => meshes[index]?.name === selector)
  if (matchingIndices.length === 1) return matchingIndices[0]
  if (/^\d+$/.test(selector) && Number(selector) < meshes.length) return Number(selector)
  const problem = `${matchingIndices.length > 1 ? "several meshes are" : "no mesh is"} named ${JSON.stringify(selector)}`
  const lines = meshes.map((mesh, index) => `\n  ${index}  ${JSON.stringify(mesh?.name ?? "")}`)
  throw new Error(`${problem}. Pass one of these indices or names to --mesh:${lines.join("")}`)
}

/** Returns the first visible instance of the mesh whose name or index is `selector`, or else its first hidden one. */
export async function selectMeshInstance(asset: GltfAsset, selector: string): Promise<MeshInstances[]> {
  const { json } = asset
  const meshIndex = findMeshIndex(json, selector)
  const meshNodes = listMeshNodes(json).filter(({ node }) => node.mesh === meshIndex)
  const meshNode =
    meshNodes.find(({ isVisible }) => isVisible) ?? meshNodes[0] ?? createUntransformedNode(json, meshIndex)
  const groups = await groupInstances(asset, [meshNode])
  return groups.map((group) => ({ ...group, transforms: group.transforms.slice(0, 1) }))
}

export async function listVisibleInstances(asset: GltfAsset): Promise<MeshInstances[]> {
  const meshNodes = listMeshNodes(asset.json)
  const visibleNodes = meshNodes.filter(({ isVisible }) => isVisible)
  if (visibleNodes.length < meshNodes.length) {
    if (visibleNodes.length === 0)
      throw new Error(
        "KHR_node_visibility hides every mesh of the scene. Make a node visible, or select a mesh with --mesh",
      )
    asset.context.ignoredFeatures.add("hidden nodes")
  }
  return groupInstances(asset, visibleNodes)
}
