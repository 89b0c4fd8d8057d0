// Color maps that stream as tiles, and coarse levels that have them baked in.
import { cpSync, readFileSync, statSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import sharp from "sharp"
import { describe, expect, test } from "vitest"
import { computeTileChecksum, getTileLayout, LAYER_SIZE } from "../js/format/tile-layout.ts"
import { SOFTWARE_WEBGPU_FLAGS } from "../scripts/lib/chromium.ts"
import { runCli } from "../test/cli/support/cli.js"
import { createTempDirectory } from "../test/cli/support/files.js"
import { writeInput } from "../test/cli/support/glb.js"
import { chromiumFlags } from "./support/browser.js"
import { buildIslands, setUpSheet } from "./support/islands.js"
import { openTestScene, threeVersions } from "./support/test-scene.js"

chromiumFlags.push(...SOFTWARE_WEBGPU_FLAGS)

/** The checkerboard's blue is at most 80, and magenta's is 255. Neighboring islands in the atlas differ by 56 or more. */
const [MAX_BLUE, MAX_COLOR_ERROR] = [105, 20]
/** In this view, a texel of a 1,024² texture covers two pixels. */
const CLOSE = [0.11, 0.3, -0.33]

async function openSheet(model, options) {
  const opened = await openTestScene({ models: { model }, ...options })
  await opened.testScene.evaluate(setUpSheet)
  const { tiles } = JSON.parse(readFileSync(join(model, "built", "manifest.json"), "utf8"))
  const isTile = ({ url }) => tiles.files.some((name) => url.endsWith(name))
  const getTileBytes = () => opened.server.log.filter(isTile).reduce((sum, { bytes }) => sum + bytes, 0)
  return { ...opened, tiles, isTile, getTileBytes }
}

/** A GPU blends vertex colors in linear light, which bends the sheet's even ramp across a very large triangle. */
function expectNoBleeding({ maxError, blue, pixels, triangles }) {
  expect(pixels).toBeGreaterThan(100)
  expect(maxError).toBeLessThan(triangles < 100 ? 2 * MAX_COLOR_ERROR : MAX_COLOR_ERROR)
  expect(blue).toBeLessThan(MAX_BLUE)
}

function expectSharp(measured) {
  expect(measured.maxError).toBeLessThan(MAX_COLOR_ERROR)
  expectNoBleeding(measured)
  expect(measured.contrast).toBeGreaterThan(17)
}

async function measureSheetView(testScene, view) {
  if (!testScene.mesh) await testScene.load()
  await testScene.settleSheetView(...view)
  return testScene.measureSheet()
}

test.each([1, 16])("with %i images, no level shows a gutter or another island, from near or far", async (images) => {
  const { testScene } = await openSheet(await buildIslands({ images }))
  const measured = await testScene.evaluate(async (testScene) => {
    const mesh = await testScene.load({ pixelError: 0.01 })
    const measured = []
    for (mesh.detailCap = 0; mesh.detailCap < 12; mesh.detailCap++)
      for (const halfHeight of [0.3, 1.05, 3]) {
        await testScene.settleSheetView(halfHeight, 0, -0.2)
        measured.push(testScene.measureSheet())
      }
    return measured
  })
  expect([measured[1].triangles > 25_000, measured.at(-1).triangles < 40]).toEqual([true, true])
  for (const each of measured) expectNoBleeding(each)
})

describe.each(threeVersions)("on %s", (three) => {
  test("sixteen images draw in one call, start in their mean colors, sharpen, and leak nothing", async () => {
    const { testScene, server, isTile, allowMessages } = await openSheet(await buildIslands({ images: 16 }), { three })
    allowMessages(/received no data/)
    const held = server.holdResponses(isTile)
    const [first, waiting] = await testScene.evaluate(async (testScene, view) => {
      await testScene.load()
      testScene.setSheetCamera(10)
      const first = testScene.measureSheet()
      testScene.setSheetCamera(...view)
      while (testScene.measureSheet().maxError < 25) await testScene.runFrames(1)
      return [first, testScene.measureSheet()]
    }, CLOSE)
    expectNoBleeding(first)
    // Levels with UVs are resident and their tiles are not, so each image shows its mean color.
    expect(Math.abs(waiting.blue - 57)).toBeLessThan(8)
    held.release()
    expectSharp(await testScene.evaluate(measureSheetView, CLOSE))
    const after = await testScene.evaluate(({ mesh, renderer, THREE }) => {
      const { calls } = renderer.info.render
      mesh.dispose()
      const isStock = mesh.material.onBeforeCompile === THREE.Material.prototype.onBeforeCompile
      return { calls, type: mesh.material.type, isStock, textures: renderer.info.memory.textures }
    })
    expect(after).toEqual({ calls: 1, type: "MeshBasicMaterial", isStock: true, textures: 0 })
  })
})

test.each([false, true])("WebGPURenderer shows the tiles too, with forceWebGL %s", async (forceWebGL) => {
  const { testScene } = await openSheet(await buildIslands({ images: 16 }))
  await testScene.evaluate((testScene, parameters) => testScene.useWebGpu(parameters), { forceWebGL })
  expectNoBleeding(await testScene.evaluate(measureSheetView, [3]))
  expectSharp(await testScene.evaluate(measureSheetView, CLOSE))
  expectNoBleeding(await testScene.evaluate(measureSheetView, [0.5]))
  expectSharp(await testScene.evaluate(measureSheetView, CLOSE))
})

test("a close view fetches only its own tiles, and a tour stays within the budget", async () => {
  const { testScene, getTileBytes } = await openSheet(await buildIslands({ side: 4096 }))
  await testScene.evaluate((testScene) => testScene.load({ memoryBudget: 24 << 20 }).then(() => {}))
  expectSharp(await testScene.evaluate(measureSheetView, [0.025, 0.06, 0.06]))
  const firstViewBytes = getTileBytes()
  for (let viewIndex = 1; viewIndex < 12; viewIndex++)
    expectSharp(await testScene.evaluate(measureSheetView, [0.025, viewIndex / 8 - 0.81, viewIndex / 8 - 0.69]))
  expect(firstViewBytes * 4).toBeLessThan(getTileBytes())
  expect(await testScene.evaluate(({ mesh }) => mesh.stats.memoryBytes)).toBeLessThan(12 << 20)
})

/** Builds two triangles from -1 to 1, with upright stripes one texel wide, which are an even gray at every other level. */
async function buildStripedSquare(width, height) {
  const corners = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
  const { directory: parent, input } = writeInput(`mtllib a.mtl\n${corners}usemtl a\nf 1/1 2/2 3/3 4/4\n`, "a.obj")
  writeFileSync(join(parent, "a.mtl"), "newmtl a\nillum 0\nmap_Kd a.png\n")
  const stripes = Buffer.alloc(width * height, Buffer.from([20, 80]))
  await sharp(stripes, { raw: { width, height, channels: 1 }, limitInputPixels: false }).toFile(join(parent, "a.png"))
  await runCli(["build", input, join(parent, "built")])
  return parent
}

test("a map 16,384 wide shows its finest texels, and needs no texture past 4,096", async () => {
  const { testScene } = await openSheet(await buildStripedSquare(16384, 1024))
  await testScene.evaluate((testScene) => {
    const gl = testScene.renderer.getContext()
    testScene.sides = []
    for (const name of ["texStorage2D", "texStorage3D", "texImage2D", "texImage3D"])
      gl[name] = (...args) => {
        testScene.sides.push(args[3], args[4])
        return WebGL2RenderingContext.prototype[name].apply(gl, args)
      }
  })
  expect((await testScene.evaluate(measureSheetView, [0.002, 0.9, 0.2])).contrast).toBeGreaterThan(15)
  const sides = await testScene.evaluate(({ sides }) => sides)
  expect([sides.includes(LAYER_SIZE), Math.max(...sides) <= 4096]).toEqual([true, true])
})

test("two triangles that extend behind the camera sharpen near it, and fetch little else", async () => {
  const parent = await buildStripedSquare(4096, 4096)
  const { testScene, tiles, getTileBytes } = await openSheet(parent)
  const nearestRow = await testScene.evaluate(async (testScene) => {
    testScene.camera = new testScene.THREE.PerspectiveCamera(50, 4 / 3, 0.001, 10)
    testScene.setCamera([0.3, -0.4, 0.01, 0.3, -0.38, 0])
    await testScene.load()
    await testScene.renderUntilSettled()
    const { data } = testScene.captureImage()
    return Array.from({ length: 240 }, (_, x) => data[4 * x])
  })
  expect(Math.max(...nearestRow) - Math.min(...nearestRow)).toBeGreaterThan(45)
  expect(getTileBytes() * 5).toBeLessThan(statSync(join(parent, "built", tiles.files[0])).size)
})

test("sixteen materials of two kinds draw in two calls", async () => {
  const { testScene } = await openSheet(await buildIslands({ images: 16, twoSided: 5 }))
  expectSharp(await testScene.evaluate(measureSheetView, CLOSE))
  const drawn = await testScene.evaluate(({ mesh }) => [
    new Set(mesh.material).size,
    mesh.geometry.groups.filter(({ count }) => count > 0).length,
  ])
  expect(drawn).toEqual([2, 2])
  // Each kind has a baked material of its own.
  await testScene.evaluate(({ mesh }) => void Object.assign(mesh, { detailCap: 6 }))
  expectNoBleeding(await testScene.evaluate(measureSheetView, [1.1]))
})

test("a mesh that has left the view releases its tile memory to one that has entered it", async () => {
  const { testScene } = await openSheet(await buildIslands({ side: 4096 }))
  const [before, after] = await testScene.evaluate(async (testScene) => {
    const first = await testScene.load()
    await testScene.settleSheetView(0.1)
    const before = first.stats.memoryBytes
    first.position.x = 10
    await testScene.load()
    await testScene.settleSheetView(0.1)
    await first.settled()
    return [before, first.stats.memoryBytes]
  })
  expect(after).toBeLessThan(before - 1e6)
})

test("tiles are fetched through the pool, and again after failures, corruption and a lost context", async () => {
  const { testScene, server, isTile, allowMessages } = await openSheet(await buildIslands())
  allowMessages(/Theia: request failed|status of 503|CONTEXT_LOST|Context Lost/)
  server.failRequests(2, 503, isTile)
  await testScene.evaluate(async (testScene) => {
    const [pool, counts] = [new testScene.theia.FetchPool().client(), { submitted: 0, ranges: 0, damaged: 0 }]
    const { tiles } = await (await fetch("/model/built/manifest.json")).json()
    async function fetchWithCorruption(url, init) {
      counts.ranges += /-\d/.test(init.headers?.Range)
      const response = await fetch(url, init)
      if (!response.ok || !url.endsWith(tiles.files[0]) || counts.damaged++ > 0) return response
      const bytes = new Uint8Array(await response.arrayBuffer())
      bytes[bytes.length - 20] ^= 1
      return new Response(bytes, response)
    }
    const submit = (priority, run, onCancel) =>
      pool.submit(priority, (task) => ++counts.submitted && run(task), onCancel)
    const mesh = await testScene.load({ fetch: fetchWithCorruption, pool: { submit } })
    Object.assign(testScene, { counts, causes: new Set() })
    mesh.addEventListener("error", ({ cause }) => testScene.causes.add(cause))
  })
  expectSharp(await testScene.evaluate(measureSheetView, CLOSE))
  const { counts, causes } = await testScene.evaluate(({ counts, causes }) => ({ counts, causes: [...causes].sort() }))
  expect([counts.submitted, causes]).toEqual([counts.ranges, ["damaged", "server"]])
  await testScene.evaluate(async ({ renderer }) => {
    const after = (type) =>
      new Promise((resolve) => renderer.domElement.addEventListener(type, () => setTimeout(resolve)))
    renderer.forceContextLoss()
    await after("webglcontextlost")
    renderer.forceContextRestore()
    await after("webglcontextrestored")
  })
  expectSharp(await testScene.evaluate(measureSheetView, CLOSE))
})

test("a tile or a non-streamed image of the wrong size is rejected, and the mean color stays", async () => {
  const invalidImage = await sharp({ create: { width: 600, height: 300, channels: 3, background: "magenta" } })
    .png()
    .toBuffer()
  for (const side of [1024, 512]) {
    const model = createTempDirectory()
    const getBuildPath = (name) => join(model, "built", name)
    cpSync(await buildIslands({ side }), model, { recursive: true })
    const { tiles, images } = JSON.parse(readFileSync(getBuildPath("manifest.json"), "utf8"))
    const count = tiles ? getTileLayout(tiles.size).tileCount : 1
    writeFileSync(getBuildPath((tiles ?? images[0]).files[0]), Buffer.concat(Array(count).fill(invalidImage)))
    if (tiles)
      writeFileSync(
        getBuildPath(tiles.index),
        new Uint32Array(
          Array(count)
            .fill([invalidImage.length, computeTileChecksum(invalidImage)])
            .flat(),
        ),
      )
    const { testScene, allowMessages } = await openSheet(model)
    allowMessages(/corrupt tile|invalid image/)
    const { kind, messages, data } = await testScene.evaluate(async (testScene, view) => {
      const [mesh, messages] = [await testScene.load(), []]
      mesh.addEventListener("error", ({ error }) => messages.push(error.message))
      const { kind } = await testScene.settleSheetView(...view).catch((error) => error)
      return { kind, messages, data: [...testScene.captureImage().data.subarray(0, 3)] }
    }, CLOSE)
    expect(kind).toBe("damaged")
    expect(messages[0]).toMatch(tiles ? "corrupt tile" : "expected 512 x 512 texels, got 600 x 300")
    expect(Math.max(...data.map((value, i) => Math.abs(value - (images?.[0].mean ?? [141, 141, 57])[i])))).toBeLessThan(
      8,
    )
  }
})

test("a clone of the material, with a patch of the application's, still shows the tiles", async () => {
  const { testScene } = await openSheet(await buildIslands())
  const compiles = await testScene.evaluate(async (testScene) => {
    const mesh = await testScene.load()
    const material = mesh.material.clone()
    const before = material.onBeforeCompile
    let compiles = 0
    material.onBeforeCompile = (...parts) => ++compiles && before(...parts)
    mesh.material = material
    testScene.render()
    return compiles
  })
  expect(compiles).toBe(1)
  expectSharp(await testScene.evaluate(measureSheetView, CLOSE))
})

test("under a map of the caller's, baked levels are only placeholders, and no tile is fetched", async () => {
  const { testScene, getTileBytes } = await openSheet(await buildIslands())
  const [plain, mapped] = await testScene.evaluate(async (testScene) => {
    const { map } = (await testScene.loadSource()).children[0].material
    map.minFilter = map.magFilter = testScene.THREE.NearestFilter
    const mesh = await testScene.load({ material: new testScene.THREE.MeshBasicMaterial() })
    await testScene.settleSheetView(12)
    const plain = mesh.stats.drawnTriangles
    mesh.material = new testScene.THREE.MeshBasicMaterial({ map })
    await testScene.settleSheetView(12)
    return [plain, testScene.measureSheet()]
  })
  // The source's own image shows some magenta.
  expect(mapped.errorFraction).toBeLessThan(0.1)
  expect([plain < mapped.triangles, mapped.triangles < 5000, getTileBytes()]).toEqual([true, true, 0])
})

test("every kind of UV-mapped texture makes baked levels placeholders", async () => {
  const { testScene } = await openSheet(await buildIslands())
  const drawn = await testScene.evaluate(async (testScene) => {
    const [mesh, drawn] = [await testScene.load(), {}]
    for (const name of ["map", "aoMap", "lightMap", "roughnessMap", "clearcoatMap", "envMap"]) {
      mesh.material = new testScene.THREE.MeshPhysicalMaterial({ [name]: new testScene.THREE.Texture() })
      await testScene.settleSheetView(12)
      drawn[name] = mesh.stats.drawnTriangles
    }
    return drawn
  })
  const { map, envMap, ...others } = drawn
  expect(envMap).toBeLessThan(map)
  expect(Object.values(others)).toEqual([map, map, map, map])
})

test("non-streamed images are reduced to fit the budget together, and restored when memory is available", async () => {
  const { testScene } = await openSheet(await buildIslands({ side: 512 }))
  const { sides, measured } = await testScene.evaluate(async (testScene) => {
    const [first, sides] = [await testScene.load({ memoryBudget: 4e6 }), []]
    const recordSize = async () => {
      await testScene.settleSheetView(0.3)
      // That waits only for the mesh that was loaded last.
      await first.settled()
      sides.push(first.material.map.image.width)
    }
    await recordSize()
    const second = await testScene.load()
    await recordSize()
    const measured = testScene.measureSheet()
    first.memoryBudget = 2e6
    await recordSize()
    first.memoryBudget = 4e6
    second.removeFromParent().dispose()
    testScene.mesh = first
    await recordSize()
    return { sides, measured }
  })
  expect(sides).toEqual([512, 362, 256, 512])
  // A tenth is magenta from the gutters. An image that was blank or misplaced would differ nearly everywhere.
  expect([measured.pixels > 100, measured.errorFraction < 0.2]).toEqual([true, true])
})

test("an image ends at its full size after a budget that was lowered only while it was loading", async () => {
  const { testScene } = await openSheet(await buildIslands({ side: 512 }))
  const side = await testScene.evaluate(async (testScene) => {
    const [mesh, decode] = [await testScene.load({ memoryBudget: 8e6 }), createImageBitmap]
    mesh.memoryBudget = 2e6
    globalThis.createImageBitmap = (...args) => {
      mesh.memoryBudget = 8e6
      return decode(...args)
    }
    await testScene.settleSheetView(0.3)
    return mesh.material.map.image.width
  })
  expect(side).toBe(512)
})

test("a clone of a texture follows its image from size to size, and leaves the original intact", async () => {
  const { testScene } = await openSheet(await buildIslands({ side: 512 }))
  const errorFraction = await testScene.evaluate(async (testScene) => {
    const [mesh, errorFraction] = [await testScene.load({ memoryBudget: 2e6 }), []]
    const other = mesh.clone()
    other.material = mesh.material.clone()
    other.material.map = mesh.material.map.clone().clone()
    testScene.scene.add(other)
    for (mesh.memoryBudget of [2e6, 8e6, 1.1e6])
      for (other.position.z of [-0.5, 0.5])
        errorFraction.push(await testScene.settleSheetView(0.3).then(() => testScene.measureSheet().errorFraction))
    return errorFraction
  })
  expect(Math.max(...errorFraction)).toBeLessThan(0.2)
})

test("the tile cache delays its growth while the budget is exhausted, but not indefinitely", async () => {
  const { testScene } = await openSheet(await buildIslands())
  const { layers, measured } = await testScene.evaluate(async (testScene, view) => {
    const [mesh, gl, layers] = [await testScene.load(), testScene.renderer.getContext(), []]
    Object.defineProperty(mesh.context, "memoryBytes", { value: mesh.memoryBudget })
    const allocate = gl.texStorage3D.bind(gl)
    gl.texStorage3D = (...args) => layers.push(args[5]) && allocate(...args)
    await testScene.settleSheetView(...view)
    return { layers, measured: testScene.measureSheet() }
  }, CLOSE)
  expect([layers[0], layers.at(-1) > 1]).toEqual([1, true])
  expectSharp(measured)
})

test("--keep-uvs preserves every UV island, and --permissive does not", async () => {
  const measured = {}
  for (const flag of ["--keep-uvs", "--permissive"]) {
    const { testScene } = await openSheet(await buildIslands({}, [flag]))
    await testScene.evaluate((testScene) => testScene.load({ pixelError: 10 }).then(() => {}))
    measured[flag] = await testScene.evaluate(measureSheetView, [3])
  }
  expectNoBleeding(measured["--keep-uvs"])
  // Each of the 256 islands needs two.
  expect([measured["--keep-uvs"].triangles >= 512, measured["--permissive"].triangles < 512]).toEqual([true, true])
})

test("instances show the tiles too", async () => {
  const { testScene } = await openSheet(await buildIslands({ images: 16 }))
  await testScene.evaluate(async (testScene) => {
    testScene.mesh = await testScene.theia.InstancedClusteredMesh.load("/model/built", { count: 1 })
    testScene.scene.add(testScene.mesh)
  })
  expectNoBleeding(await testScene.evaluate(measureSheetView, [2]))
  expectSharp(await testScene.evaluate(measureSheetView, CLOSE))
})
