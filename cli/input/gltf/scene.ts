// Reads what a build needs from a glTF file: mesh instances whose accessors are ranges in files, and their materials.
import type { Matrix4 } from "three/src/math/Matrix4.js"
import type { ImportContext } from "../import-context.ts"
import { type MaterialDescription, MaterialTable } from "../material-description.ts"
import { FLOAT } from "./accessor.ts"
import { GltfAsset } from "./asset.ts"
import { checkExtensions } from "./extensions.ts"
import { countTriangles, describeIgnoredPrimitive, type Geometry, readGeometry } from "./geometry.ts"
import { checkArray, getItem, MAX_UINT32 } from "./json.ts"
import { readMaterial } from "./material.ts"
import { listVisibleInstances, type MeshPose, selectMeshInstance } from "./mesh-instances.ts"
import { readJointTransforms, traverseAllNodes } from "./node-transforms.ts"
import { extractUvDequantization, type UvDequantization } from "./uv-dequantization.ts"

export interface Primitive extends Geometry {
  /** The primitive's index in its glTF mesh. */
  primitiveIndex: number
  /** An index into `Scene.materials`. */
  materialIndex: number
  uvDequantization?: UvDequantization
}

export interface Mesh {
  meshIndex: number
  /** A key of `Scene.skins`. */
  skinIndex?: number
  primitives: Primitive[]
  transforms: Matrix4[]
}

export interface Scene {
  meshes: Mesh[]
  /** The joint transforms of the skins that are in use, by their index in the file. */
  skins: Map<number, Matrix4[]>
  /** The materials that are in use. Undefined is the default material. */
  materials: (MaterialDescription | undefined)[]
}

async function readPrimitives(
  asset: GltfAsset,
  { meshIndex, morphWeights, skinIndex }: MeshPose,
  materialTable: MaterialTable<MaterialDescription | undefined>,
): Promise<Primitive[]> {
  const mesh = getItem(asset.json.meshes, meshIndex, "mesh")
  const gltfPrimitives = checkArray(mesh.primitives, `the primitives of mesh ${meshIndex}`)
  const primitives: Primitive[] = []
  for (const primitiveIndex of gltfPrimitives.keys()) {
    const primitive = getItem(gltfPrimitives, primitiveIndex, "primitive")
    const ignoredFeature = describeIgnoredPrimitive(primitive)
    if (ignoredFeature) {
      asset.context.ignoredFeatures.add(ignoredFeature)
      continue
    }
    const material = primitive.material === undefined ? undefined : readMaterial(asset, primitive.material)
    const description = `primitive ${primitiveIndex} of mesh ${meshIndex}`
    const options = { uvSetIndex: material?.uvSetIndex ?? 0, morphWeights, isSkinned: skinIndex !== undefined }
    const geometry = await readGeometry(asset, primitive, options, description)
    if (countTriangles(geometry) === 0) continue
    const hasIntegerUvs = geometry.uvs !== undefined && geometry.uvs.componentType !== FLOAT
    const uvDequantization = material && hasIntegerUvs ? extractUvDequantization(material.description) : undefined
    const materialIndex = materialTable.add(material?.description)
    primitives.push({ ...geometry, primitiveIndex, materialIndex, uvDequantization })
  }
  return primitives
}

async function readSkins(asset: GltfAsset, meshes: Mesh[]): Promise<Scene["skins"]> {
  const skins: Scene["skins"] = new Map()
  const skinIndices = new Set(meshes.flatMap(({ skinIndex }) => skinIndex ?? []))
  if (skinIndices.size === 0) return skins
  // Some exporters leave the skeleton out of the scene.
  const nodeStates = traverseAllNodes(asset.json)
  for (const skinIndex of skinIndices) skins.set(skinIndex, await readJointTransforms(asset, skinIndex, nodeStates))
  return skins
}

export async function readScene(path: string, context: ImportContext): Promise<Scene> {
  const { ignoredFeatures, options } = context
  const asset = new GltfAsset(path, context)
  const { json } = asset
  checkExtensions(json, ignoredFeatures)
  const instanceGroups =
    options.mesh === undefined ? await listVisibleInstances(asset) : await selectMeshInstance(asset, options.mesh)

  const materialTable = new MaterialTable<MaterialDescription | undefined>()
  const meshes: Mesh[] = []
  let triangleCount = 0
  for (const group of instanceGroups) {
    const { meshIndex, skinIndex, transforms } = group
    const primitives = await readPrimitives(asset, group, materialTable)
    meshes.push({ meshIndex, skinIndex, primitives, transforms })
    for (const primitive of primitives) triangleCount += countTriangles(primitive) * transforms.length
    if (triangleCount > MAX_UINT32)
      throw new Error(`the scene has more than ${MAX_UINT32} triangles. Build it in parts`)
  }
  if (json.animations?.length) ignoredFeatures.add("animations")
  if (json.cameras?.length) ignoredFeatures.add("cameras")
  if (checkArray(json.scenes, "scenes").length > 1) ignoredFeatures.add("scenes other than the default")
  return { meshes, skins: await readSkins(asset, meshes), materials: materialTable.materials }
}
