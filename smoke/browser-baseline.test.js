// The library and the viewer work without the APIs that Chrome 100, Firefox 113 or Safari 16.4 lacks. The bundler's
// target covers syntax, and the `lib` of tsconfig.json covers the ECMAScript library.
import { expect, test } from "vitest"
import { openPage } from "./support/browser.js"
import { buildIslands } from "./support/islands.js"
import { openTestScene } from "./support/test-scene.js"
import { startTestServer } from "./support/test-server.js"
import { findViewer } from "./support/viewer.js"

/** Runs in a page or a worker. The list follows MDN's browser compatibility data. */
function removeNewerApis() {
  const newerMembers = {
    globalThis: `Iterator Float16Array DisposableStack AsyncDisposableStack Temporal scheduler navigation
      requestIdleCallback ImageDecoder`,
    AbortSignal: "any timeout",
    Array: "fromAsync",
    "Array.prototype": "toReversed toSorted toSpliced with",
    "ArrayBuffer.prototype": "resize transfer transferToFixedLength detached",
    "Blob.prototype": "bytes",
    "Element.prototype": "checkVisibility computedStyleMap setHTMLUnsafe getHTML moveBefore",
    Error: "isError",
    "HTMLElement.prototype": "popover showPopover hidePopover togglePopover",
    Map: "groupBy",
    "Map.prototype": "getOrInsert getOrInsertComputed",
    Math: "f16round sumPrecise",
    "Navigator.prototype": "gpu deviceMemory connection userAgentData",
    Object: "groupBy",
    Promise: "try withResolvers",
    ReadableStream: "from",
    "ReadableStream.prototype": "values",
    RegExp: "escape",
    Response: "json",
    "Response.prototype": "bytes",
    "Set.prototype": "union intersection difference symmetricDifference isSubsetOf isSupersetOf isDisjointFrom",
    "String.prototype": "isWellFormed toWellFormed",
    Uint8Array: "fromBase64 fromHex",
    "Uint8Array.prototype": "toBase64 toHex setFromBase64 setFromHex",
    URL: "canParse parse",
    "URLSearchParams.prototype": "size",
    "WeakMap.prototype": "getOrInsert getOrInsertComputed",
  }
  const removeMembers = (object, names) => {
    if (object) for (const name of names) Reflect.deleteProperty(object, name)
  }
  removeMembers(Iterator.prototype, Object.getOwnPropertyNames(Iterator.prototype))
  removeMembers(Object.getPrototypeOf(Uint8Array.prototype), ["toReversed", "toSorted", "with"])
  removeMembers(ReadableStream.prototype, [Symbol.asyncIterator])
  const elementPrototype = globalThis.Element?.prototype ?? {}
  removeMembers(
    elementPrototype,
    Object.keys(elementPrototype).filter((name) => /^(aria|role$)/.test(name)),
  )
  for (const [path, names] of Object.entries(newerMembers)) {
    const object = path.split(".").reduce((parent, name) => parent?.[name], globalThis)
    removeMembers(object, names.split(/\s+/))
  }
}

test("the loader, the workers, tiles, picking and instances work", async () => {
  const { testScene } = await openTestScene({ models: { model: await buildIslands() }, initScript: removeNewerApis })
  const result = await testScene.evaluate(async (testScene, workerPrelude) => {
    const { THREE, theia } = testScene
    const workerSource = `${workerPrelude}; importScripts("${location.origin}/theia/dist/worker.js")`
    const workerUrl = URL.createObjectURL(new Blob([workerSource], { type: "text/javascript" }))
    const decoder = new theia.PageDecoder({ workers: 1, workerUrl })
    const mesh = await new theia.ClusteredMeshLoader().setOptions({ decoder }).loadAsync("/model/built")
    const instances = await theia.InstancedClusteredMesh.load("/model/built", { count: 1, decoder })
    testScene.scene.add(mesh, instances)
    testScene.setCamera([0, 0, 0.3, 0, 0, 0])
    await testScene.renderUntilSettled()
    const raycaster = new THREE.Raycaster(new THREE.Vector3(0.1, 0.1, 1), new THREE.Vector3(0, 0, -1))
    return {
      hasNewerApi: "any" in AbortSignal,
      workerCount: decoder.workers,
      isCovered: testScene.captureImage().data.every((value, index) => index % 4 < 3 || value === 255),
      hitCounts: [mesh, instances].map((object) => raycaster.intersectObject(object).length),
      hasExactHit: !!(await mesh.raycastExact(raycaster)),
      hasGeometry: (await mesh.toGeometry({ error: 0.1 })).index.count > 0,
    }
  }, `(${removeNewerApis})()`)
  expect(result).toEqual({
    hasNewerApi: false,
    workerCount: 1,
    isCovered: true,
    hitCounts: [1, 1],
    hasExactHit: true,
    hasGeometry: true,
  })
})

test("the viewer draws, and its controls have accessible names and states", async () => {
  const server = await startTestServer({ model: await buildIslands() })
  const { page } = await openPage(server.baseUrl, { initScript: removeNewerApis })
  await page.addScriptTag({ url: "/theia/dist/preview/viewer.js", type: "module" })
  await page.evaluate(() => {
    document.body.innerHTML = '<theia-viewer src="/model/built" alt="A sheet"></theia-viewer>'
  })
  const viewer = await findViewer(page)
  expect((await viewer.measureFrame()).covered).toBeGreaterThan(0.1)
  expect(await page.locator("#surface").getAttribute("aria-label")).toContain("A sheet")
  expect(await page.locator('#toolbar [aria-label="Fly"]').getAttribute("aria-pressed")).toBe("false")
})
