// Compares what a mesh draws with a plain Mesh of its source.
import { describe, expect, test } from "vitest"
import { buildKnot } from "./support/models.js"
import { openTestScene, threeVersions } from "./support/test-scene.js"

describe.each(threeVersions)("on %s", (three) => {
  test("the image has no holes, and converges to the source's as pixelError falls", async () => {
    const { testScene } = await openTestScene({ three })
    const [coarse, usual, fine] = await testScene.evaluate(async (testScene) => {
      const [mesh] = await Promise.all([testScene.load(), testScene.loadSource()])
      const images = []
      testScene.setCamera("close")
      for (const factor of [4, 1 / 4, 1 / 16]) {
        mesh.pixelError *= factor
        await testScene.renderUntilSettled()
        images.push(testScene.compareWithSource({ margin: Math.ceil(2 * mesh.pixelError) }))
      }
      return images
    })
    expect(fine.covered).toBeGreaterThan(0.5)
    expect([coarse.holes, usual.holes, fine.holes]).toEqual([0, 0, 0])
    expect(usual.psnr).toBeGreaterThan(Math.max(coarse.psnr, 26))
    expect(fine.psnr).toBeGreaterThan(40)
  })

  test("every stock material draws as it does on the source, with a texture too", async () => {
    const { testScene } = await openTestScene({ three, models: { model: await buildKnot(5000) } })
    const psnrs = await testScene.evaluate(async (testScene) => {
      const { THREE } = testScene
      const texels = Uint8Array.from({ length: 4 * 16 * 16 }, (_, i) => (i % 4 === 3 ? 255 : i * 37))
      const map = Object.assign(new THREE.DataTexture(texels, 16, 16), { magFilter: THREE.LinearFilter })
      map.needsUpdate = true
      const materials = {
        basic: new THREE.MeshBasicMaterial({ map }),
        lambert: new THREE.MeshLambertMaterial({ flatShading: true }),
        phong: new THREE.MeshPhongMaterial({ side: THREE.BackSide }),
        standard: new THREE.MeshStandardMaterial({ map, normalMap: map, normalScale: new THREE.Vector2(0.2, 0.2) }),
        physical: new THREE.MeshPhysicalMaterial({ clearcoat: 1, clearcoatRoughness: 0.5 }),
        toon: new THREE.MeshToonMaterial(),
        matcap: new THREE.MeshMatcapMaterial(),
        normal: new THREE.MeshNormalMaterial({ side: THREE.DoubleSide }),
        depth: new THREE.MeshDepthMaterial(),
      }
      const [mesh] = await Promise.all([testScene.load({ pixelError: 0.05 }), testScene.loadSource()])
      const psnrs = {}
      testScene.camera.near = 3 // This widens the range of the depth material's output.
      testScene.camera.updateProjectionMatrix()
      for (const [name, material] of Object.entries(materials)) {
        mesh.material = material
        await testScene.renderUntilSettled()
        psnrs[name] = testScene.compareWithSource().psnr
      }
      return psnrs
    })
    for (const [name, psnr] of Object.entries(psnrs)) expect(psnr, name).toBeGreaterThan(36)
  })

  test("a cut of mixed levels has no cracks in any frame, while pages arrive out of order", async () => {
    const { testScene, server } = await openTestScene({ three })
    server.reorderResponses()
    const frames = await testScene.evaluate(async (testScene) => {
      const mesh = await testScene.load({ backfaceCull: false })
      const frames = []
      let rebuilds
      const check = () => {
        testScene.renderWithoutDraws()
        if (mesh.stats.indexRebuilds === rebuilds) return
        frames.push({ ...testScene.countCracks(), levels: mesh.stats.perLevel.filter(Boolean).length })
        rebuilds = mesh.stats.indexRebuilds
      }
      for (const view of ["close", "behind"]) {
        testScene.setCamera(view)
        await testScene.renderUntilSettled(check)
      }
      return frames
    })
    expect(frames.filter(({ levels }) => levels > 1).length).toBeGreaterThan(3)
    expect(frames.filter(({ triangles, openEdges }) => triangles === 0 || openEdges > 0)).toEqual([])
  })

  test("a fast camera turn leaves no holes, even in its first frame and with no new pages", async () => {
    const { testScene, server } = await openTestScene({ three })
    await testScene.evaluate(async (testScene) => {
      await Promise.all([testScene.load(), testScene.loadSource()])
      // Loads the entire mesh at a medium level, so that the silhouette is within a few pixels from any side.
      Object.assign(testScene.mesh, { occlusionCull: false, backfaceCull: false })
      await testScene.renderUntilSettled()
      Object.assign(testScene.mesh, { occlusionCull: true, backfaceCull: true })
      testScene.setCamera("close")
      await testScene.renderUntilSettled()
    })
    server.holdResponses()
    const images = await testScene.evaluate((testScene) =>
      testScene.runFrames(8, (frame) => {
        const angle = 0.35 * frame ** 2 // The steps grow from a quick turn to a jump.
        testScene.setCamera([6 * Math.sin(angle), frame - 3, 6 * Math.cos(angle), 2 * Math.cos(3 * frame), 0, 0])
        return testScene.compareWithSource({ margin: 4 })
      }),
    )
    expect(Math.min(...images.map(({ covered }) => covered))).toBeGreaterThan(0.2)
    expect(images.map(({ holes }) => holes)).toEqual(images.map(() => 0))
  })

  test("debugColour shows clusters or levels within the same outline, and then the material again", async () => {
    const { testScene } = await openTestScene({ three })
    const [material, clusters, levels, again] = await testScene.evaluate(async (testScene) => {
      const mesh = await testScene.load({ pixelError: 3 })
      testScene.setCamera("close")
      await testScene.renderUntilSettled()
      const first = testScene.captureImage()
      return [0, 1, 2, 0].map((debugColour) => {
        mesh.debugColour = debugColour
        const image = testScene.captureImage()
        const levels = mesh.stats.perLevel.filter(Boolean).length
        return { ...testScene.compareImages(image, first, 0), hues: testScene.countHues(image), levels }
      })
    })
    expect(material.hues).toBe(0)
    expect(clusters.hues).toBeGreaterThan(20)
    expect(levels.hues).toBeGreaterThan(1)
    expect(levels.hues).toBeLessThanOrEqual(2 * levels.levels)
    expect([clusters.holes, levels.holes]).toEqual([0, 0])
    expect(again.psnr).toBe(Number.POSITIVE_INFINITY)
  })
})
