// A mesh beside a texture streamer, and several manifests over one hierarchy.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { buildKnot } from "./support/models.js"
import { openTestScene, threeVersions } from "./support/test-scene.js"

test("a mesh and a texture streamer share a pool, and neither starves the other", async () => {
  const { testScene } = await openTestScene()
  const { order, max, stats, bandwidth } = await testScene.evaluate(async (testScene) => {
    const pool = new testScene.theia.FetchPool({ concurrency: 4 })
    const order = []
    let [running, max] = [0, 0]
    const createCountingClient = (name, client) => ({
      submit: (priority, run, onCancel) =>
        client.submit(
          priority,
          (task) => {
            order.push(name)
            max = Math.max(max, ++running)
            return run(task).finally(() => running--)
          },
          onCancel,
        ),
    })
    const textures = createCountingClient("t", pool.client())
    const tickets = Array.from({ length: 20_000 }, () => textures.submit(1, () => testScene.sleep(8)))
    const stats = await testScene.loadAndSettle({
      pool: createCountingClient("m", pool.client()),
      scheduler: { coalesceGap: 0 },
    })
    for (const ticket of tickets) ticket.cancel()
    return { order: order.join(""), max, stats, bandwidth: pool.bandwidth }
  })
  expect([max, stats.drawnTriangles > 5000, bandwidth > 0]).toEqual([4, true, true])
  expect(order.replaceAll("t", "")).toHaveLength(stats.network.completed)
  expect(order.length).toBeLessThan(20_000)
  expect(order.slice(order.indexOf("m"), order.lastIndexOf("m")).replaceAll("m", "").length).toBeGreaterThan(5)
})

test("any pool gets priorities from 0 to 1, or per byte, and its queued tickets are reprioritized and canceled", async () => {
  const { testScene } = await openTestScene()
  const [plain, perByte] = await testScene.evaluate(async (testScene) => {
    const results = []
    for (const valuePerByte of [false, true]) {
      const tickets = []
      const submit = (priority) => {
        const ticket = { first: priority, priority, started: false }
        ticket.setPriority = (priority) => Object.assign(ticket, { priority })
        ticket.cancel = () => Object.assign(ticket, { isCanceled: true })
        return tickets[tickets.push(ticket) - 1]
      }
      testScene.setCamera("close")
      const mesh = await testScene.load({ pool: { submit }, scheduler: { valuePerByte, coalesceGap: 0, graceMs: 1e6 } })
      await testScene.runFrames(5, () => testScene.renderWithoutDraws())
      const { network } = mesh.stats
      testScene.setCamera([0, 0, 9, 0, 0, 20])
      await testScene.runFrames(8, () => testScene.renderWithoutDraws())
      mesh.removeFromParent().dispose()
      results.push({
        network,
        tickets: tickets.map(({ first, priority, isCanceled }) => ({ first, priority, isCanceled })),
      })
    }
    return results
  })
  const listFirstPriorities = ({ tickets }) => tickets.map(({ first }) => first)
  expect([Math.max(...listFirstPriorities(plain)), Math.min(...listFirstPriorities(plain)) > 0]).toEqual([1, true])
  expect(Math.max(...listFirstPriorities(perByte))).toBeLessThan(0.5)
  expect(plain.network).toMatchObject({ inFlight: 0, queued: plain.tickets.length })
  expect(plain.tickets.filter(({ priority, isCanceled }) => priority > 0 || !isCanceled)).toEqual([])
})

describe.each(threeVersions)("a texture streamer's attach on %s", (three) => {
  test.each(["before", "after"])(
    "patches the material %s the load, and its feedback pass does not change the cut",
    async (when) => {
      const { testScene } = await openTestScene({ three })
      const result = await testScene.evaluate(async (testScene, when) => {
        const { THREE, renderer, scene, camera } = testScene
        const material = new THREE.MeshBasicMaterial()
        const attach = (code) => {
          const previous = material.onBeforeCompile
          material.onBeforeCompile = (shader, renderer) => {
            previous(shader, renderer)
            shader.fragmentShader = shader.fragmentShader.replace(/}\s*$/, `${code} }`)
          }
        }
        attach("gl_FragColor.r = 0.0;")
        if (when === "before") attach("gl_FragColor.g = 0.0;")
        const plain = await testScene.loadAndSettle({ material })
        if (when === "after") attach("gl_FragColor.g = 0.0;")
        const patch = material.onBeforeCompile
        material.customProgramCacheKey = () => "attached"
        material.needsUpdate = true

        const target = new THREE.WebGLRenderTarget(30, 22)
        const feedback = new THREE.ShaderMaterial({
          vertexShader:
            "varying vec2 v; void main() { v = uv; gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.); }",
          fragmentShader: "varying vec2 v; void main() { gl_FragColor = vec4(v, 0., 1.); }",
        })
        testScene.draw = () => {
          renderer.setRenderTarget(target)
          testScene.mesh.material = feedback
          renderer.render(scene, camera)
          testScene.mesh.material = material
          renderer.setRenderTarget(null)
          renderer.render(scene, camera)
        }
        await testScene.runFrames(12, () => testScene.renderWithoutDraws())
        const { data } = testScene.captureImage()
        const texels = new Uint8Array(30 * 22 * 4)
        renderer.readRenderTargetPixels(target, 0, 0, 30, 22, texels)
        const attached = testScene.mesh.stats
        testScene.mesh.dispose(renderer)
        const colors = [...new Set(new Uint32Array(data.buffer))].map((word) => word.toString(16)).sort()
        const uvs = new Set(new Uint32Array(texels.buffer)).size
        return { plain, attached, colors, uvs, isKept: material.onBeforeCompile === patch }
      }, when)
      expect(result.attached).toEqual(result.plain)
      expect(result).toMatchObject({ colors: ["0", "ffff0000"], isKept: true })
      expect(result.uvs).toBeGreaterThan(100)
    },
  )
})

test("one hierarchy serves manifests with their own roots and caps", async () => {
  const manifest = JSON.parse(readFileSync(join(await buildKnot(), "built/manifest.json")))
  const others = {
    "light.json": { ...manifest, detailCap: 2 },
    "right.json": { ...manifest, roots: [{ min: [1.5, -9, -9], max: [9, 9, 9] }] },
  }
  const { testScene, server } = await openTestScene()
  server.intercept = (request, response) => {
    const other = others[request.url.split("/").at(-1)]
    if (other) response.writeHead(200).end(JSON.stringify(other))
  }
  const [complete, light, right] = await testScene.evaluate(async (testScene) => {
    const results = []
    for (const name of ["manifest.json", "light.json", "right.json"]) {
      const options = { pixelError: 0.05, occlusionCull: false, backfaceCull: false }
      const mesh = await testScene.theia.ClusteredMesh.load(`/model/built/${name}`, options)
      testScene.scene.add(mesh)
      await testScene.renderUntilSettled()
      const xs = testScene.captureTriangles().filter((_, i) => i % 9 === 0)
      const left = xs.reduce((a, b) => Math.min(a, b))
      results.push({
        ...mesh.stats,
        left,
        kept: xs.filter((x) => x > 1.5).length,
        box: mesh.geometry.boundingBox.min.x,
      })
      mesh.removeFromParent().dispose()
    }
    return results
  })
  expect([complete.perLevel[0] > 0, ...light.perLevel.slice(0, 2)]).toEqual([true, 0, 0])
  expect([right.kept, right.box, complete.left < -2, right.left > 0.5]).toEqual([complete.kept, 1.5, true, true])
  expect(right.network.bytes).toBeLessThan(0.7 * complete.network.bytes)
})
