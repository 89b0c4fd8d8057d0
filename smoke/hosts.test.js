// Real-world server behavior. Each run must end at the reference cut, with no cracks in any frame.
import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { gzipSync } from "node:zlib"
import { expect, test } from "vitest"
import { createTempDirectory } from "../test/cli/support/files.js"
import { buildKnot } from "./support/models.js"
import { nginxProgram, startNginx } from "./support/nginx.js"
import { getReferenceCut, streamWithoutCracks } from "./support/streams.js"
import { openTestScene } from "./support/test-scene.js"
import { isRangeRequest, startTestServer } from "./support/test-server.js"

const readRequestedFile = async ({ url }) =>
  readFileSync(join(await buildKnot(), "built", url.split("?")[0].split("/").at(-1)))
const parseRange = ({ headers }) => headers.range.match(/\d+/g).map(Number)
const listFallbackWarnings = (consoleMessages) => consoleMessages.filter((text) => text.includes("entire files"))

test("a server that ignores Range is asked for no file twice, and causes one warning", async () => {
  const { testScene, server, allowMessages, consoleMessages } = await openTestScene()
  allowMessages(/ignores Range/)
  server.intercept = (request) => delete request.headers.range
  expect(await streamWithoutCracks(testScene)).toEqual(await getReferenceCut())
  const urls = server.log.map(({ url }) => url)
  expect([urls, listFallbackWarnings(consoleMessages).length]).toEqual([[...new Set(urls)], 1])
})

const invalidRangeResponses = {
  "gzips and then slices": (file, [first, last]) => [
    gzipSync(file).subarray(first, last + 1),
    { "content-encoding": "gzip" },
  ],
  "slices what it has gzipped, and does not say so": (file, [first, last]) => [
    gzipSync(file).subarray(first, last + 1),
  ],
  "sends short ranges": (file, [first, last]) => [file.subarray(first, first + ((last - first) >> 3))],
  "sends empty ranges": () => [""],
}

test.each(Object.entries(invalidRangeResponses))(
  "a server that %s is detected, and entire files are fetched",
  async (_, createResponse) => {
    const { testScene, server, allowMessages, consoleMessages } = await openTestScene()
    allowMessages(/wrong or short ranges/, /Theia: request failed/, /Failed to load resource/)
    server.intercept = async (request, response) => {
      if (!request.headers.range) return
      const [first, last = 1e7] = parseRange(request)
      const [body, headers] = createResponse(await readRequestedFile(request), [first, last])
      response.writeHead(206, { "content-range": `bytes ${first}-${last}/${last + 1}`, ...headers }).end(body)
    }
    expect(await streamWithoutCracks(testScene)).toEqual(await getReferenceCut())
    expect(listFallbackWarnings(consoleMessages).length).toBeLessThanOrEqual(1)
    expect(server.log.filter((entry) => !entry.headers.range && entry.url.endsWith(".bin")).length).toBeGreaterThan(0)
  },
)

test("cross-origin loading needs no preflight or exposed headers, and a missing CORS header is reported", async () => {
  const { testScene, allowMessages } = await openTestScene()
  const other = await startTestServer({ model: await buildKnot() })
  const methods = new Set()
  other.intercept = (request, response) => {
    methods.add(request.method)
    if (request.method === "OPTIONS") response.writeHead(405).end()
    else response.setHeader("access-control-allow-origin", "*")
  }
  expect(await streamWithoutCracks(testScene, `${other.baseUrl}model/built`)).toEqual(await getReferenceCut())
  expect([[...methods], other.log.filter(isRangeRequest).length > 5]).toEqual([["GET"], true])

  other.intercept = () => {}
  allowMessages(/CORS/, /Failed to load resource/)
  const error = testScene.evaluate(
    (testScene, url) => testScene.theia.ClusteredMesh.load(url).catch(({ kind, message }) => ({ kind, message })),
    `${other.baseUrl}model/built?other`,
  )
  expect(await error).toEqual({ kind: "cors", message: expect.stringContaining("Access-Control-Allow-Origin: *") })
})

test.each([
  "/model/built/?sig=a%2Fb&x=1#part",
  "/model/built?sig=a%2Fb&x=1",
  "model/built/manifest.json?sig=a%2Fb&x=1",
])("%s is signed in every request", async (url) => {
  const { testScene, server } = await openTestScene()
  expect(await streamWithoutCracks(testScene, url)).toEqual(await getReferenceCut())
  expect(new Set(server.log.map(({ url }) => url.split("?")[1]))).toEqual(new Set(["sig=a%2Fb&x=1"]))
})

test.each([
  ["to another directory", () => "", 1],
  ["to a URL that is signed for each file", (name) => `?for=${name}`, Infinity],
])("redirects %s are followed", async (_, sign, maxRedirects) => {
  const { testScene, server } = await openTestScene()
  let redirects = 0
  server.intercept = (request, response) => {
    const [, directory, , name] = request.url.split("?")[0].split("/")
    if (directory === "latest")
      response.writeHead(302, { location: `/model/built/${name}${sign(name)}`, n: ++redirects }).end()
    else if (!request.url.endsWith(name + sign(name))) response.writeHead(403).end()
  }
  expect(await streamWithoutCracks(testScene, "/latest/built")).toEqual(await getReferenceCut())
  expect(redirects).toBeLessThanOrEqual(maxRedirects)
})

test.each([
  ["<!doctype html><title>App</title>", /got a web page/],
  ['{ "format": 6 }', /format 6.*Upgrade/],
  ['{ "name": "App" }', /not a Theia manifest/],
  ["x".repeat(5 << 20), /too long/],
])("a response that is not a supported manifest is rejected with the cause (%#)", async (body, message) => {
  const { testScene, server } = await openTestScene()
  server.intercept = (_, response) => response.writeHead(200).end(body)
  const error = await testScene.evaluate((testScene) =>
    testScene.load().catch(({ kind, message }) => ({ kind, message })),
  )
  expect(error).toEqual({ kind: "format", message: expect.stringMatching(message) })
})

test.each([
  ["head", "../source.glb"],
  ["roots", Array(17).fill({ min: [0, 0, 0], max: [1, 1, 1] })],
  ["materials", Array(4097).fill({})],
])("a manifest whose %s is out of bounds is rejected", async (field, value) => {
  const { testScene, server } = await openTestScene()
  const manifest = JSON.parse(await readRequestedFile({ url: "manifest.json" }))
  server.intercept = (_, response) => response.writeHead(200).end(JSON.stringify({ ...manifest, [field]: value }))
  await expect(testScene.evaluate((testScene) => testScene.load())).rejects.toThrow(`invalid manifest field "${field}"`)
  expect(server.log.filter(({ url }) => !url.endsWith("manifest.json"))).toEqual([])
})

test("after a rebuild, an open mesh keeps drawing its resident pages, and the next load bypasses the stale cache", async () => {
  const [directory, rebuilt] = [createTempDirectory(), await buildKnot(20_000)]
  cpSync(await buildKnot(), directory, { recursive: true })
  const { testScene, server, allowMessages } = await openTestScene({ models: { model: directory } })
  allowMessages(/404/)
  server.intercept = (_, response) => response.setHeader("cache-control", "max-age=31536000")
  await testScene.evaluate((testScene) => testScene.loadAndSettle({ backfaceCull: false }, ["overview"]))
  for (const name of readdirSync(join(directory, "built"))) rmSync(join(directory, "built", name))
  cpSync(rebuilt, directory, { recursive: true })
  const { kind, cracks, totals } = await testScene.evaluate(async (testScene) => {
    testScene.setCamera("close")
    const { kind } = await testScene.renderUntilSettled().catch((error) => error)
    const [cracks, old] = [testScene.countCracks(), testScene.mesh.stats]
    return { kind, cracks, totals: [old.totalTriangles, (await testScene.loadAndSettle({})).totalTriangles] }
  })
  expect([kind, cracks.openEdges, cracks.triangles > 2000]).toEqual(["refused", 0, true])
  expect(totals[1]).toBeLessThan(totals[0] / 2)
})

test.skipIf(!nginxProgram)("nginx serves a build to another origin, with the configuration in the docs", async () => {
  const { testScene } = await openTestScene()
  const baseUrl = await startNginx(join(await buildKnot(), "built"))
  expect(await streamWithoutCracks(testScene, `${baseUrl}models/statue`)).toEqual(await getReferenceCut())
})
