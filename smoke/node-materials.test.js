// Node materials under WebGLRenderer, through three.js's WebGLNodesHandler.
import { expect, test } from "vitest"
import { openTestScene } from "./support/test-scene.js"

/** Gives the scene `createMaterial()`. Each material has its own program, which a plain `InstancedMesh` requires. */
async function openNodeScene({ compilesFirst }) {
  const { testScene, allowMessages } = await openTestScene({ callsUpdate: false })
  // Before the first render, the geometry has no attributes. That render compiles the material again.
  if (compilesFirst) allowMessages(/Vertex attribute "\w+" not found/)
  const modules = await testScene.evaluateHandle('Promise.all([import("three/webgpu"), import("three/tsl")])')
  await testScene.evaluate(async (testScene, [{ MeshLambertNodeMaterial }, { uv, vec3 }]) => {
    const { WebGLNodesHandler } = await testScene.importAddon("tsl/WebGLNodesHandler.js")
    testScene.renderer.setNodesHandler(new WebGLNodesHandler())
    testScene.createMaterial = () => new MeshLambertNodeMaterial({ colorNode: vec3(uv(), 1) })
  }, modules)
  return testScene
}

function expectSameImage({ psnr, holes, covered }) {
  expect(covered).toBeGreaterThan(0.15)
  expect(holes).toBe(0)
  expect(psnr).toBeGreaterThan(36)
}

test.each([false, true])("a mesh looks like its source, with renderer.compile %s", async (compilesFirst) => {
  const testScene = await openNodeScene({ compilesFirst })
  const comparison = await testScene.evaluate(async (testScene, compilesFirst) => {
    await Promise.all([
      testScene.load({ material: testScene.createMaterial(), pixelError: 0.1 }),
      testScene.loadSource(),
    ])
    if (compilesFirst) testScene.renderer.compile(testScene.scene, testScene.camera)
    await testScene.renderUntilSettled()
    return testScene.compareWithSource()
  }, compilesFirst)
  expectSameImage(comparison)
})

test.each([false, true])("instances look like plain ones, with renderer.compile %s", async (compilesFirst) => {
  const testScene = await openNodeScene({ compilesFirst })
  const { batchCount, comparisons } = await testScene.evaluate(async (testScene, compilesFirst) => {
    const mesh = await testScene.loadInstances({ count: 6, material: testScene.createMaterial(), pixelError: 0.1 })
    testScene.setCamera([0, 8, 11, 0, 0, -4])
    if (compilesFirst) testScene.renderer.compile(testScene.scene, testScene.camera)
    await testScene.renderUntilSettled()
    const images = [testScene.captureImage()]
    const batchCount = mesh.stats.batches
    // The clone shares the program, and does not compile it.
    testScene.mesh = mesh.clone()
    testScene.scene.remove(mesh).add(testScene.mesh)
    await testScene.renderUntilSettled()
    images.push(testScene.captureImage())
    const plain = Object.assign(testScene.createPlainInstances(), { material: testScene.createMaterial() })
    const [, expectedImage] = await testScene.runFrames(2, () => testScene.captureObjectImage(plain))
    return { batchCount, comparisons: images.map((image) => testScene.compareImages(image, expectedImage)) }
  }, compilesFirst)
  expect(batchCount).toBeGreaterThan(1)
  for (const comparison of comparisons) expectSameImage(comparison)
})
