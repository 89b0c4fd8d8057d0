// The server of a test's page and models. It logs the requests for builds, and lets a test modify their responses.
import { setTimeout as sleep } from "node:timers/promises"
import { onTestFinished } from "vitest"
import { startStaticServer } from "../../scripts/lib/static-server.ts"

class TestServer {
  baseUrl
  /** `{ url, headers, bytes, aborted }` for each request under a `built/` directory. `bytes` and `aborted` are set when it ends. */
  log = []
  /** Called with the request and the response before each logged request is served. */
  intercept = () => {}
  /** Headers for every response, such as a security policy. */
  commonHeaders = {}
  onHold = () => {}

  /** Holds matching responses until `release()` is called. `waiting` has a function that sends each one. */
  holdResponses(matches = isRangeRequest) {
    const waiting = []
    this.onHold()
    this.intercept = (request) => matches(request) && new Promise((send) => waiting.push(send))
    const release = () => {
      this.intercept = () => {}
      for (const send of waiting.splice(0)) send()
    }
    return { waiting, release }
  }

  /** Delays each response by a different time of up to `maxMs`, so that they arrive out of order. */
  reorderResponses(maxMs = 150) {
    this.intercept = () => sleep(maxMs * ((this.log.length * 0.618) % 1))
  }

  /** Fails the next `count` requests with `status`. Without `status`, it closes the connection after the headers. */
  failRequests(count, status, matches = isRangeRequest) {
    this.intercept = (request, response) => {
      if (!matches(request) || count-- <= 0) return
      if (status) response.writeHead(status).end()
      else response.writeHead(206, { "content-length": 100 }).write("", () => response.destroy())
    }
  }

  handleRequest(request, response) {
    response.setHeaders(new Map(Object.entries(this.commonHeaders)))
    if (!request.url.includes("/built/")) return
    const entry = { url: request.url, headers: request.headers, bytes: 0, aborted: false }
    this.log.push(entry)
    response.on("close", () => {
      entry.aborted = !response.writableEnded
      entry.bytes = Number(response.getHeader("content-length") ?? 0)
    })
    return this.intercept(request, response)
  }
}

/** Matches every request of a mesh except the first two, which fetch the manifest and the head file. */
export const isRangeRequest = (request) => /-\d/.test(request.headers.range)

/** Serves `directories` through `startStaticServer` until the test ends. */
export async function startTestServer(directories) {
  const server = new TestServer()
  const staticServer = await startStaticServer(directories, {
    onRequest: (request, response) => server.handleRequest(request, response),
  })
  onTestFinished(() => staticServer[Symbol.dispose]())
  return Object.assign(server, { baseUrl: staticServer.url })
}
