import { once } from "node:events"
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { request } from "node:http"
import { join } from "node:path"
import { buffer } from "node:stream/consumers"
import { expect, test } from "vitest"
import { buildSample, expectCliFailure, startCli, waitForPreviewUrl } from "./support/cli.js"
import { createTempDirectory, readManifestJson } from "./support/files.js"

async function startPreview() {
  const { outputDirectory } = await buildSample({ triangles: 2000 })
  const url = new URL(await waitForPreviewUrl(startCli(["preview", outputDirectory, "--no-open"])))
  /** This does not use `fetch`, which normalizes the path and overrides the Host header. */
  async function sendRequest(path, options) {
    const [response] = await once(request(url, { path, ...options }).end(), "response")
    return { status: response.statusCode, headers: response.headers, body: await buffer(response) }
  }
  const { head } = readManifestJson(outputDirectory)
  return { outputDirectory, url, sendRequest, head }
}

test("the viewer and the build are served on loopback", async () => {
  const { outputDirectory, url, sendRequest } = await startPreview()
  expect(url.hostname).toBe("127.0.0.1")
  expect((await sendRequest("/")).headers["content-type"]).toContain("text/html")
  expect((await sendRequest("/viewer.js")).headers["content-type"]).toContain("javascript")
  expect((await sendRequest("/model/manifest.json?fresh")).body).toEqual(
    readFileSync(join(outputDirectory, "manifest.json")),
  )
})

test("a range request returns exactly the requested bytes", async () => {
  const { outputDirectory, sendRequest, head } = await startPreview()
  const bytes = readFileSync(join(outputDirectory, head))
  const requestRange = (range) => sendRequest(`/model/${head}`, { headers: { range: `bytes=${range}` } })
  const ranges = { "0-0": [0, 1], "10-19": [10, 20], "100-": [100], "-7": [-7], "5-99999999": [5] }
  for (const [range, sliceArguments] of Object.entries(ranges))
    expect(await requestRange(range)).toMatchObject({ status: 206, body: bytes.subarray(...sliceArguments) })
  expect((await requestRange(`${bytes.length}-`)).status).toBe(416)
})

test("no other file is served, whether by path, by symbolic link or from the build directory", async () => {
  const { outputDirectory, sendRequest } = await startPreview()
  writeFileSync(join(outputDirectory, "notes.txt"), "private")
  symlinkSync("../sample.glb", join(outputDirectory, "theia-0000000000000000.bin"))
  const paths = ["/model/", "/model/notes.txt", "/model/theia-0000000000000000.bin", "/model/../sample.glb"]
  for (const path of [...paths, "/model/%2e%2e%2fsample.glb", "/../index.js", "/%"])
    expect([path, (await sendRequest(path)).status]).toEqual([path, 404])
  expect((await sendRequest("/model/manifest.json", { method: "DELETE" })).status).toBe(405)
})

test("a request with another Host header is rejected", async () => {
  const { url, sendRequest } = await startPreview()
  const getStatus = async (name) => (await sendRequest("/", { headers: { host: `${name}:${url.port}` } })).status
  expect(await getStatus("localhost")).toBe(200)
  expect(await getStatus("example.test")).toBe(403)
  expect(await getStatus("localhost.example.test")).toBe(403)
})

test("a port in use and a directory without a build are reported", async () => {
  const { outputDirectory, url } = await startPreview()
  await expectCliFailure(["preview", outputDirectory, "--no-open", "--port", url.port], "another with --port")
  await expectCliFailure(["preview", createTempDirectory(), "--no-open"], "manifest.json")
})

test("a mesh is built into a temporary directory, which is removed on Ctrl-C", async () => {
  const { input } = await buildSample({ triangles: 2000 })
  const TMPDIR = createTempDirectory()
  const preview = startCli(["preview", input, "--no-open"], { TMPDIR })
  const url = await waitForPreviewUrl(preview)
  expect(await (await fetch(`${url}model/manifest.json`)).json()).toMatchObject({ format: 5 })
  expect(readdirSync(TMPDIR)).toHaveLength(1)
  preview.signalGroup("SIGINT")
  expect((await preview.exited).status).toBe(130)
  expect(readdirSync(TMPDIR)).toEqual([])
})
