// Serves the viewer at / and one build at /model/, on the loopback interface only.
import { once } from "node:events"
import { lstat } from "node:fs/promises"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import type { AddressInfo } from "node:net"
import { dirname, join } from "node:path"
import send from "send"
import { BINARY_FILE_PATTERN } from "../../../js/format/manifest.ts"
import { listLevelFiles, MANIFEST_NAME, readManifest } from "../../support/build-directory.ts"
import { tryOrUndefined } from "../../support/errors.ts"
import { MODEL_DIRECTORY_NAME, VIEWER_SCRIPT_NAME, VIEWER_SCRIPT_PATH } from "./page.ts"

/** Disposing of it closes the server and all of its connections. */
export interface PreviewServer extends Disposable {
  url: URL
}

const MODEL_PATH_PREFIX = `/${MODEL_DIRECTORY_NAME}/`

function isBuildFile(name: string, buildDirectory: string): boolean {
  if (name === MANIFEST_NAME || BINARY_FILE_PATTERN.test(name)) return true
  return tryOrUndefined(() => listLevelFiles(readManifest(buildDirectory)).includes(name)) ?? false
}

/** Resolves only known names of regular files, since a build directory may also hold private files and symbolic links. */
async function findFile(urlPath: string, buildDirectory: string): Promise<{ root: string; name: string } | undefined> {
  if (urlPath === `/${VIEWER_SCRIPT_NAME}`) return { root: dirname(VIEWER_SCRIPT_PATH), name: VIEWER_SCRIPT_NAME }
  if (!urlPath.startsWith(MODEL_PATH_PREFIX)) return undefined
  const name = urlPath.slice(MODEL_PATH_PREFIX.length)
  if (!isBuildFile(name, buildDirectory)) return undefined
  const status = await lstat(join(buildDirectory, name)).catch(() => undefined)
  return status?.isFile() ? { root: buildDirectory, name } : undefined
}

async function handleRequest(request: IncomingMessage, response: ServerResponse, buildDirectory: string, html: string) {
  const sendError = (status: number, message: string) =>
    response.writeHead(status, { "content-type": "text/plain" }).end(message)
  // With DNS rebinding, a site can resolve its own name to 127.0.0.1 and read from this server as its own origin.
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(request.headers.host ?? ""))
    return sendError(403, "The preview accepts only the host names 127.0.0.1 and localhost")
  if (request.method !== "GET" && request.method !== "HEAD") return sendError(405, "The preview is read-only")
  const [urlPath] = (request.url ?? "").split("?")
  if (urlPath === "/") return response.writeHead(200, { "content-type": "text/html; charset=utf-8" }).end(html)
  const file = await findFile(urlPath, buildDirectory)
  if (!file) return sendError(404, "Not found")
  return send(request, file.name, { root: file.root }).pipe(response)
}

/** A `port` of 0 selects any free port. */
export async function startPreviewServer(buildDirectory: string, html: string, port: number): Promise<PreviewServer> {
  const server = createServer((request, response) => handleRequest(request, response, buildDirectory, html))
  try {
    await once(server.listen(port, "127.0.0.1"), "listening")
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    throw new Error(`cannot listen on port ${port} (${code}). Choose another with --port`)
  }
  return {
    url: new URL(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`),
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  }
}
