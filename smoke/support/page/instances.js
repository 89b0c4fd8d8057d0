// Adds an instanced mesh to a test scene, with a plain `InstancedMesh` of its source as the reference.
import { Color, Euler, Group, InstancedMesh, MathUtils, Matrix4, Quaternion, Vector3 } from "three"
import { InstancedClusteredMesh } from "three-theia"
import { compareImages } from "./image-metrics.js"

/** Places the instances on a grid in y = 0 that extends along -z, each with a random rotation, scale and color. */
export function layOutInstances(mesh, { columns = 3, spacing = 8, colors = true } = {}) {
  MathUtils.seededRandom(7)
  const createRandomTriple = (low, high) => [0, 1, 2].map(() => MathUtils.lerp(low, high, MathUtils.seededRandom()))
  for (let i = 0; i < mesh.count; i++) {
    const position = new Vector3(spacing * ((i % columns) - (columns - 1) / 2), 0, -spacing * Math.floor(i / columns))
    const rotation = new Quaternion().setFromEuler(new Euler(...createRandomTriple(0, 6)))
    mesh.setMatrixAt(i, new Matrix4().compose(position, rotation, new Vector3(...createRandomTriple(0.5, 1.2))))
    if (colors) mesh.setColorAt(i, new Color(...createRandomTriple(0.2, 1)))
  }
}

/** Loads the mesh, and adds the methods below to the test scene. */
export async function loadInstances(testScene, options, layout) {
  const [mesh, source] = await Promise.all([
    InstancedClusteredMesh.load("/model/built", options),
    testScene.loadSource(),
  ])
  layOutInstances(mesh, layout)
  testScene.mesh = mesh
  testScene.scene.add(mesh)

  /** Returns a plain `InstancedMesh` with the current instances, at full detail. */
  testScene.createPlainInstances = () => {
    const { material, castShadow, receiveShadow, count, instanceMatrix, instanceColor } = testScene.mesh
    const plain = new InstancedMesh(source.getObjectByProperty("isMesh", true).geometry, material, 0)
    plain.instanceMatrix = instanceMatrix.clone()
    plain.instanceColor = instanceColor?.clone() ?? null
    plain.applyMatrix4(testScene.mesh.matrixWorld)
    plain.updateMatrixWorld()
    return Object.assign(plain, { castShadow, receiveShadow, count, frustumCulled: false })
  }
  testScene.captureObjectImage = (object) => {
    testScene.scene.add(object)
    testScene.mesh.visible = false
    const image = testScene.captureImage(() => testScene.draw())
    testScene.mesh.visible = true
    object.removeFromParent()
    return image
  }
  testScene.compareWithPlainInstances = () =>
    compareImages(testScene.captureImage(), testScene.captureObjectImage(testScene.createPlainInstances()))
  /** Compares with one plain `InstancedMesh` for each primitive of a source that has several materials. */
  testScene.compareWithPlainPrimitives = () => {
    const parts = source.getObjectsByProperty("isMesh", true)
    const plain = parts.map(({ geometry, material }) =>
      Object.assign(testScene.createPlainInstances(), { geometry, material }),
    )
    return compareImages(testScene.captureImage(), testScene.captureObjectImage(new Group().add(...plain)))
  }

  /** Runs a frame, and returns each instanced draw's triangles, and the matrices that the GPU has for it. */
  testScene.captureInstancedDraws = () => testScene.gl.captureInstanced(() => testScene.renderWithoutDraws())
  return mesh
}
