// `theia inspect URL`, against a loopback server that each test misconfigures in one way.
import { once } from "node:events"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { createServer } from "node:http"
import { basename, join } from "node:path"
import { gzipSync } from "node:zlib"
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest"
import { buildSample, inspectBuild, runCli, tryCli } from "./support/cli.js"
import { createTempDirectory, readManifestJson } from "./support/files.js"

let outputDirectory, head, removeBuild
beforeAll(async () => {
  const sample = await buildSample({ triangles: 100_000 }, (remove) => {
    removeBuild = remove
  })
  outputDirectory = sample.outputDirectory
  head = readManifestJson(outputDirectory).head
})
afterAll(() => removeBuild())

const SECRET = "made-up-secret"
const SIGNED_QUERY = `?Signature=${SECRET}`

/**
 * `modifyReply` receives each correct reply, and may return members that replace its own. Expects that the output does
 * not contain `SECRET`.
 */
async function inspectOnServer(modifyReply, options = {}) {
  const { path = `/model${SIGNED_QUERY}`, servedDirectory = outputDirectory, flags = ["--json"] } = options
  const server = createServer((request, response) => {
    const url = new URL(request.url, "http://127.0.0.1")
    const name = basename(url.pathname)
    const filePath = join(servedDirectory, name)
    const fileBytes = existsSync(filePath) ? readFileSync(filePath) : Buffer.alloc(0)
    const [first, last] = request.headers.range?.match(/\d+/g).map(Number) ?? []
    const headers = {
      "access-control-allow-origin": "*",
      "cache-control": name.endsWith(".bin") ? "max-age=31536000, immutable" : "no-cache",
    }
    const sliceRange = (bytes) => (last ? bytes.subarray(first, last + 1) : bytes)
    const reply = { status: last ? 206 : 200, headers, body: sliceRange(fileBytes) }
    if (fileBytes.length === 0) reply.status = 404
    Object.assign(reply, modifyReply({ ...reply, url, name, fileBytes, sliceRange, host: request.headers.host }))
    if (reply.resetsConnection) response.destroy()
    else response.writeHead(reply.status, reply.headers).end(reply.body)
  })
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => server.close())
  const TMPDIR = createTempDirectory()
  const result = await tryCli(["inspect", `http://127.0.0.1:${server.address().port}${path}`, ...flags], { TMPDIR })
  expect(readdirSync(TMPDIR)).toEqual([])
  expect(result.stdout + result.stderr).not.toContain(SECRET)
  return result
}

test.each(["/model?key=1", "/model/?key=1", "/model/manifest.json?key=1"])(
  "a correct server gives the same report as the directory, at %s",
  async (path) => {
    const requireSignature = ({ url }) =>
      (url.search !== "?key=1" || !/^\/model\/[^/]+$/.test(url.pathname)) && { status: 403 }
    const localReport = await inspectBuild(outputDirectory)
    expect(JSON.parse((await inspectOnServer(requireSignature, { path })).stdout)).toEqual({
      ...localReport,
      warnings: [],
    })
  },
)

test("a format 4 build gives the same report as its directory, and a truncated level is named by its URL", async () => {
  const legacyDirectory = join(createTempDirectory(), "old")
  await runCli(["repack", (await buildSample({ triangles: 2000 })).outputDirectory, legacyDirectory, "--format", "4"])
  const localReport = await inspectBuild(legacyDirectory)
  expect(JSON.parse((await inspectOnServer(() => {}, { servedDirectory: legacyDirectory })).stdout)).toEqual({
    ...localReport,
    warnings: [],
  })
  const { stderr } = await inspectOnServer(({ name }) => name === "level-0.bin" && { body: "cut" }, {
    servedDirectory: legacyDirectory,
  })
  expect(stderr).toMatch(/http:.*\/model\/level-0.bin has 3 bytes/)
})

const gzipThenSlice = ({ headers, fileBytes, sliceRange }) => ({
  headers: { ...headers, "content-encoding": "gzip" },
  body: sliceRange(gzipSync(fileBytes)),
})
const redirectTo = (location) => ({ status: 302, headers: { location } })
const redirect = ({ url, name }) => url.pathname.startsWith("/model") && redirectTo(`/moved/${name}${url.search}`)

test.each([
  ["ignores Range", ({ fileBytes }) => ({ status: 200, body: fileBytes }), ["ignores Range"]],
  ["responds with 206 and no body", ({ status }) => status === 206 && { body: "" }, ["wrong bytes"]],
  ["gzips and then slices", gzipThenSlice, ["compresses", "wrong bytes"]],
  [
    "sends no CORS header",
    ({ headers }) => void delete headers["access-control-allow-origin"],
    ["Access-Control-Allow-Origin"],
  ],
  ["redirects without a CORS header", redirect, ["Access-Control-Allow-Origin", "redirected"]],
  [
    "caches everything for an hour",
    ({ headers }) => ({ headers: { ...headers, "cache-control": "max-age=3600" } }),
    ["no-cache", "immutable"],
  ],
])("a server that %s causes warnings", async (_, modifyReply, expectedWarnings) => {
  const { status, stdout } = await inspectOnServer(modifyReply)
  expect(status).toBe(0)
  expect(JSON.parse(stdout).warnings).toEqual(expectedWarnings.map((text) => expect.stringContaining(text)))
})

const modifyNonHeadFiles =
  (changes) =>
  ({ name }) =>
    name.endsWith(".bin") && name !== head && changes

test.each([
  [
    "a single-page app's fallback",
    () => ({ body: "<!DOCTYPE html><title>App</title>" }),
    /manifest.json returned an HTML page/,
  ],
  ["a file that was not uploaded", modifyNonHeadFiles({ status: 404 }), /\/model\/theia-\w+.bin returned status 404/],
  ["a file that was changed", modifyNonHeadFiles({ body: "other" }), /theia-\w+.bin does not match/],
  ["a denied request", () => ({ status: 403 }), /returned status 403.*sign/],
  ["a manifest that is not JSON", () => ({ body: "{" }), /\/model\/manifest.json: not JSON/],
  ["a response without content", () => ({ status: 204 }), /manifest.json returned status 204, expected 200/],
  ["a connection that is always reset", () => ({ resetsConnection: true }), /cannot fetch http:.*manifest.json: \w/],
  [
    "a redirect to a signed URL that is denied",
    ({ url }) => (url.pathname.startsWith("/model") ? redirectTo(`/${SECRET}/a${SIGNED_QUERY}`) : { status: 403 }),
    /\/model\/manifest.json returned status 403/,
  ],
  ["a redirect with credentials", ({ host }) => redirectTo(`http://me:${SECRET}@${host}/a`), /user name or password/],
  ["a redirect to an invalid URL", () => redirectTo(`http://[${SIGNED_QUERY}`), /redirect is not a valid URL/],
  ["a redirect loop", ({ url }) => ({ status: 301, headers: { location: url.pathname } }), /loop/],
])("%s is an error", async (_, modifyReply, expectedPattern) => {
  expect(await inspectOnServer(modifyReply)).toEqual({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(expectedPattern),
  })
})

test.each([SIGNED_QUERY, `#${SECRET}`])("the verdict names the manifest without %s", async (suffix) => {
  const { stdout } = await inspectOnServer(redirect, { path: `/model${suffix}`, flags: [] })
  expect(stdout).toMatch(/No errors in http:\/\/127.0.0.1:\d+\/model\/manifest.json\n/)
})

test.each([
  `http://me:${SECRET}@HOST/a`,
  `http://${SECRET}@HOST/a`,
  `s3://HOST/a${SIGNED_QUERY}`,
  `HOST/a${SIGNED_QUERY}`,
])("the location %s is rejected without a request, and is not printed", async (template) => {
  const server = createServer((_, response) => response.writeHead(404).end())
  await once(server.listen(0, "127.0.0.1"), "listening")
  onTestFinished(() => server.close())
  const { status, stderr } = await tryCli(["inspect", template.replace("HOST", `127.0.0.1:${server.address().port}`)])
  expect(status).toBe(1)
  expect(stderr).toMatch(/^theia: the build's location (has a user name|is not a valid URL)/)
  expect(stderr).not.toContain(SECRET)
})

test("the manifest that the URL names is the one that is checked", async () => {
  const path = `/model/other.json${SIGNED_QUERY}`
  const serveOther =
    (changes) =>
    ({ name }) => {
      if (name === "manifest.json") return { status: 404 }
      const body = JSON.stringify({ ...readManifestJson(outputDirectory), ...changes })
      return name === "other.json" && { status: 200, body }
    }
  expect((await inspectOnServer(() => {}, { path })).stderr).toMatch(/\/model\/other.json returned status 404/)
  expect((await inspectOnServer(serveOther({ detailCap: 2 }), { path })).status).toBe(0)
  const { stderr } = await inspectOnServer(serveOther({ triangles: 7 }), { path })
  expect(stderr).toMatch(/http:\S+\/model\/other.json declares triangles as 7/)
})

test.each([
  ["a 503 without a CORS header", { status: 503, headers: {}, body: "<html>" }],
  ["a 429", { status: 429 }],
  ["a reset connection", { resetsConnection: true }],
])("%s on the first attempt of every request changes nothing", async (_, failure) => {
  const seenRequests = new Set()
  const { status, stdout } = await inspectOnServer(({ name, status }) => {
    const key = `${status} ${name}`
    return !seenRequests.has(key) && seenRequests.add(key) && failure
  })
  expect(status).toBe(0)
  expect(JSON.parse(stdout).warnings).toEqual([])
})

test.each([
  [503, 5],
  [404, 1],
])("a persistent %i is an error after %i attempts", async (status, expectedAttemptCount) => {
  let attemptCount = 0
  const { stderr } = await inspectOnServer(() => {
    attemptCount++
    return { status, headers: { "retry-after": "0.01" } }
  })
  expect(stderr).toContain(`/model/manifest.json returned status ${status}`)
  expect(attemptCount).toBe(expectedAttemptCount)
})
