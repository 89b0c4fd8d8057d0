// Prevents self-shadowing between two cuts of one mesh. The cut in a shadow map is coarser than the camera's, so its
// surface may lie above the camera's and shade it.
import { BackSide, type Camera, type Material, Matrix4 } from "three"
import type { RenderableMesh, View } from "./view.ts"

/** The bias in multiples of the cut's error. Front faces require more, because of grazing angles. */
const BACK_FACE_BIAS = 1
const FRONT_FACE_BIAS = 3

const biasMatrix = new Matrix4()
const savedMatrixWorld = new Matrix4()
let biasedMesh: RenderableMesh | undefined

/** Moves `mesh` away from the light, along the light's rays, until `removeShadowBias` is called. */
export function applyShadowBias(mesh: RenderableMesh, view: View, lightCamera: Camera, depthMaterial: Material): void {
  removeShadowBias()
  const projection = lightCamera.projectionMatrix.elements
  const biasTexels = mesh.pixelError * (depthMaterial.side === BackSide ? BACK_FACE_BIAS : FRONT_FACE_BIAS)
  // `bias` is a length for an orthographic projection, and a fraction of the distance for a perspective one.
  const bias = (biasTexels * 2) / Math.min(Math.abs(projection[0]) * view.width, Math.abs(projection[5]) * view.height)
  const isPerspective = projection[11] !== 0
  if (isPerspective) biasMatrix.makeScale(1 + bias, 1 + bias, 1 + bias)
  else biasMatrix.makeTranslation(0, 0, -bias)
  biasedMesh = mesh
  savedMatrixWorld.copy(mesh.matrixWorld)
  mesh.modelViewMatrix.multiplyMatrices(biasMatrix.multiply(lightCamera.matrixWorldInverse), savedMatrixWorld)
  // The shadow map of a point light stores distances that are computed in world space.
  mesh.matrixWorld.multiplyMatrices(lightCamera.matrixWorld, mesh.modelViewMatrix)
}

/** Restores the world matrix of the mesh that `applyShadowBias` moved, if there is one. */
export function removeShadowBias(): void {
  biasedMesh?.matrixWorld.copy(savedMatrixWorld)
  biasedMesh = undefined
}
