// A loopback HTTP server for the smoke suite and the benchmarks: a blank page with an import map, and static files.
import { once } from "node:events"
import { createServer, type IncomingMessage, type ServerResponse } from "node:http"
import { createSecureServer } from "node:http2"
import type { AddressInfo, Socket } from "node:net"
import { join } from "node:path"
import send from "send"
import { root } from "./shell.ts"

const imports = {
  three: "/three/build/three.module.js",
  "three/addons/": "/three/examples/jsm/",
  "three/webgpu": "/three/build/three.webgpu.js",
  "three/tsl": "/three/build/three.tsl.js",
  "three-theia": "/theia/dist/index.js",
  "three-theia/webgpu": "/theia/dist/webgpu.js",
}
const BLANK_PAGE = `<!doctype html><link rel="icon" href="data:,"><script type="importmap">${JSON.stringify({ imports })}</script>`

export interface StaticServerOptions {
  /** Called before each request is served. It may delay the response, set headers, or send the response itself. */
  onRequest?: (request: IncomingMessage, response: ServerResponse) => unknown
  /** Enables HTTP/2 over TLS. */
  certificate?: { key: string; cert: string }
}

export interface StaticServer extends Disposable {
  /** The URL of the blank page, with a trailing slash. */
  url: string
}

/**
 * Serves each of `directories` under its key, with range requests. Unless `directories` overrides them, `theia` is the
 * checkout and `three` is the newest three.js.
 */
export async function startStaticServer(
  directories: Record<string, string>,
  { onRequest, certificate }: StaticServerOptions = {},
): Promise<StaticServer> {
  const mounts = new Map(Object.entries({ theia: root, three: join(root, "node_modules/three"), ...directories }))

  async function handleRequest(request: IncomingMessage, response: ServerResponse): Promise<void> {
    await onRequest?.(request, response)
    if (response.headersSent || response.destroyed) return
    const [, mount = "", ...segments] = new URL(request.url ?? "", "http://localhost").pathname.split("/")
    if (mount === "") response.writeHead(200, { "content-type": "text/html" }).end(BLANK_PAGE)
    else if (mounts.has(mount)) send(request, segments.join("/"), { root: mounts.get(mount) }).pipe(response)
    else response.writeHead(404).end()
  }

  // HTTP/2's compatibility API mirrors HTTP/1's request and response, but has its own types.
  const server = certificate
    ? createSecureServer(certificate).on("request", handleRequest as never)
    : createServer(handleRequest)
  const sockets = new Set<Socket>()
  server.on("connection", (socket) => sockets.add(socket))
  await once(server.listen(0, "127.0.0.1"), "listening")
  const { port } = server.address() as AddressInfo
  return {
    url: `${certificate ? "https" : "http"}://127.0.0.1:${port}/`,
    [Symbol.dispose]() {
      server.close()
      for (const socket of sockets) socket.destroy()
    },
  }
}
