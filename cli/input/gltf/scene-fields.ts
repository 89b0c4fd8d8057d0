// Converts a scene to the response to the native tool's callback "getGltfScene".
import type { Matrix4 } from "three/src/math/Matrix4.js"
import type {
  GltfAccessorFields,
  GltfAttributeFields,
  GltfPrimitiveFields,
  GltfSceneFields,
  GltfTransformFields,
} from "../../native/protocol.ts"
import type { Accessor } from "./accessor.ts"
import type { VertexAttributes } from "./geometry.ts"
import type { Primitive, Scene } from "./scene.ts"

function getTransformFields({ elements }: Matrix4): GltfTransformFields {
  const isInFirstThreeRows = (_: number, index: number) => index % 4 < 3
  return { transform: elements.filter(isInFirstThreeRows) }
}

export function getSceneFields(scene: Scene): GltfSceneFields {
  const bufferIndices = new Map<string, number>()

  function getAccessorFields(accessor: Accessor | undefined): GltfAccessorFields | undefined {
    if (!accessor?.count) return undefined
    const { count, path, offset, byteStride, componentType, componentCount, isNormalized } = accessor
    const bufferIndex = bufferIndices.getOrInsert(path, bufferIndices.size)
    return { count, bufferIndex, byteOffset: offset, byteStride, componentType, componentCount, isNormalized }
  }

  function getAttributeFields(attributes: VertexAttributes): GltfAttributeFields {
    return {
      positions: getAccessorFields(attributes.positions),
      normals: getAccessorFields(attributes.normals),
      uvs: getAccessorFields(attributes.uvs),
      colors: getAccessorFields(attributes.colors),
    }
  }

  function getPrimitiveFields(primitive: Primitive): GltfPrimitiveFields {
    return {
      primitiveIndex: primitive.primitiveIndex,
      topology: primitive.topology,
      materialIndex: primitive.materialIndex,
      ...getAttributeFields(primitive),
      indices: getAccessorFields(primitive.indices),
      morphTargets: primitive.morphTargets.map((target) => ({ weight: target.weight, ...getAttributeFields(target) })),
      influenceSets: primitive.influenceSets.map(({ joints, weights }) => ({
        joints: getAccessorFields(joints),
        weights: getAccessorFields(weights),
      })),
      uvDequantization: primitive.uvDequantization,
    }
  }

  const skins = Array.from(scene.skins.values(), (transforms) => ({ joints: transforms.map(getTransformFields) }))
  const compactSkinIndices = new Map(Array.from(scene.skins.keys(), (skinIndex, i) => [skinIndex, i]))
  const meshes = scene.meshes.map(({ meshIndex, skinIndex, primitives, transforms }) => ({
    meshIndex,
    skinIndex: skinIndex === undefined ? undefined : compactSkinIndices.get(skinIndex),
    primitives: primitives.map(getPrimitiveFields),
    instances: transforms.map(getTransformFields),
  }))
  return { buffers: Array.from(bufferIndices.keys(), (path) => ({ path })), skins, meshes }
}
