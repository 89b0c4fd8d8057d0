// Fetches a build's files as a browser on another origin would, and records problems with the server's configuration.
//
// A query string may hold a signature, and any part of a redirect's target may. Messages therefore name only the
// requested URL, without its query string.
import { MAX_FILE_BYTES } from "../../../js/format/limits.ts"
import { CURRENT_FORMAT } from "../../../js/format/manifest.ts"
import { validateTiles } from "../../../js/format/tile-layout.ts"
import { BuildFiles } from "../../../js/net/build-files.ts"
import { RetryPolicy } from "../../../js/net/retry-policy.ts"
import { StreamError, stripQuery } from "../../../js/net/stream-error.ts"
import { type AnyManifest, parseAnyManifest } from "../../support/build-directory.ts"
import { computeFileName } from "../../textures/image-files.ts"

interface Download {
  response: Response
  bytes: Buffer
}

const WARNINGS = {
  noCors:
    'Pages on other origins cannot load the build. If they must, send "Access-Control-Allow-Origin: *" with every file and every redirect',
  redirect: "Requests are redirected, which adds a round trip to each. Load the build from the final URL",
  noRanges:
    "The server ignores Range, so viewers must fetch entire files. Use a server that responds with 206, such as nginx or an object store",
  wrongRanges:
    "The server responds to Range with the wrong bytes, so viewers must fetch entire files. Disable compression and rewriting for .bin files",
  compression: "The server compresses .bin files, which saves nothing and breaks range requests. Disable that",
  cachedManifest:
    'The manifest may be cached, so a rebuild can go unnoticed or its files can appear to be missing. Send "Cache-Control: no-cache" with it',
  shortCache:
    'The .bin files are cached only briefly, although they never change. Send "Cache-Control: max-age=31536000, immutable" with them',
}

const MAX_REDIRECT_COUNT = 20
/** Binary files that are cached for less than a day cause a warning. */
const MIN_CACHE_SECONDS = 86_400
/** The top-level domain is reserved, so no server lists this origin as allowed. */
const FOREIGN_ORIGIN = "https://viewer.invalid"
/** An HTML document is detected from this much of a response. */
const HTML_SNIFF_BYTES = 256

function getCacheSeconds({ headers }: Response): number {
  const cacheControl = headers.get("cache-control") ?? ""
  if (/no-cache|no-store/i.test(cacheControl)) return 0
  const maxAges = cacheControl.matchAll(/(?:max-age|s-maxage)="?(\d+)/gi).map(([, seconds]) => Number(seconds))
  return Math.max(0, ...maxAges)
}

function isHtml(bytes: Buffer): boolean {
  return /^\s*<(!doctype|html|head|body)/i.test(bytes.toString("utf8", 0, HTML_SNIFF_BYTES).replace(/^\ufeff/, ""))
}

function getStatusRemedy(status: number): string {
  if (status === 404) return "Check the URL, and that every file of the build was uploaded"
  if (status === 401 || status === 403) return "Make the files readable, or sign the URL for the entire directory"
  return "Try again, or check the server's log"
}

/** Returns why a browser cannot fetch `url`, which is null if it did not parse. The text does not quote the URL. */
function findUrlProblem(url: URL | null): string | undefined {
  if (url?.protocol !== "http:" && url?.protocol !== "https:")
    return "is not a valid URL that starts with http:// or https://"
  if (url.username || url.password)
    return "has a user name or password, which browsers reject. Use a public URL, or one with a signed query string"
  return undefined
}

/** Restates a failed request with the remedy that applies on the command line. */
function convertRequestError(error: unknown): unknown {
  if (!(error instanceof StreamError)) return error
  if (error.status) return new Error(`${error.url} returned status ${error.status}. ${getStatusRemedy(error.status)}`)
  if (!(error.cause instanceof Error)) return error
  // Node.js reports every network failure as "fetch failed", with the system error as its cause.
  const systemError = error.cause.cause as NodeJS.ErrnoException | undefined
  return new Error(`cannot fetch ${error.url}: ${systemError?.message || systemError?.code || error.cause.message}`)
}

export class RemoteBuild {
  readonly #files: BuildFiles
  readonly #signal: AbortSignal
  readonly #retryPolicy = new RetryPolicy()
  readonly #problems = new Set<keyof typeof WARNINGS>()

  /** `url` is that of a build directory, or of any manifest in one. */
  constructor(url: string, signal: AbortSignal) {
    const parsedUrl = URL.parse(url)
    const problem = findUrlProblem(parsedUrl)
    if (problem) throw new Error(`the build's location ${problem}`)
    this.#files = new BuildFiles(String(parsedUrl), (fileUrl, init) => this.#followRedirects(fileUrl, init))
    this.#signal = signal
  }

  /** The manifest's URL without its query string. */
  get printableManifestUrl(): string {
    return stripQuery(this.#files.manifestUrl)
  }

  listWarnings(): string[] {
    return Array.from(this.#problems, (problem) => WARNINGS[problem])
  }

  async fetchManifest(): Promise<AnyManifest> {
    const { response, bytes } = await this.#fetchEntireFile(this.#files.manifestUrl, MAX_FILE_BYTES)
    if (getCacheSeconds(response) > 0) this.#problems.add("cachedManifest")
    const manifest = parseAnyManifest(new TextDecoder().decode(bytes), this.printableManifestUrl)
    if (manifest.format === CURRENT_FORMAT) validateTiles(manifest, this.printableManifestUrl)
    return manifest
  }

  /** Pass `levelFileBytes` for a level file of format 2, 3 or 4. Any other file must match the hash in its name. */
  async fetchBinaryFile(fileName: string, levelFileBytes?: number): Promise<Buffer> {
    const url = this.#files.getUrl(fileName)
    const { response, bytes } = await this.#fetchEntireFile(url, Math.max(levelFileBytes ?? 0, MAX_FILE_BYTES))
    if (getCacheSeconds(response) < MIN_CACHE_SECONDS) this.#problems.add("shortCache")
    if (/gzip|br|deflate|zstd/i.test(response.headers.get("content-encoding") ?? "")) this.#problems.add("compression")
    if (levelFileBytes === undefined && (await computeFileName(bytes)) !== fileName)
      throw new Error(
        `${stripQuery(url)} does not match the hash in its name. Upload it again in binary mode, and purge any cache`,
      )
    return bytes
  }

  /** Requests the second quarter of a file, and compares the response with the file's known `content`. */
  async checkRangeSupport(fileName: string, content: Buffer): Promise<void> {
    const length = Math.min(content.length, MAX_FILE_BYTES)
    const start = Math.floor(length / 4)
    const end = Math.floor(length / 2)
    const headers = { range: `bytes=${start}-${end - 1}` }
    try {
      const maxBytes = Math.max(content.length, MAX_FILE_BYTES)
      const { response, bytes } = await this.#download(this.#files.getUrl(fileName), maxBytes, headers)
      if (response.status === 200) this.#problems.add("noRanges")
      else if (response.status !== 206 || !bytes.equals(content.subarray(start, end))) this.#problems.add("wrongRanges")
    } catch (error) {
      // An unavailable server says nothing about its range support. A slice of a compressed file fails to decode,
      // which is a network error.
      if (!(error instanceof StreamError) || error.kind === "server" || error.kind === "timeout")
        throw convertRequestError(error)
      this.#problems.add("wrongRanges")
    }
  }

  async #fetchEntireFile(url: string, maxBytes: number): Promise<Download> {
    const { response, bytes } = await this.#download(url, maxBytes).catch((error) => {
      throw convertRequestError(error)
    })
    if (response.status !== 200) throw new Error(`${stripQuery(url)} returned status ${response.status}, expected 200`)
    if (isHtml(bytes))
      throw new Error(
        `${stripQuery(url)} returned an HTML page, as a single-page app does for an unknown path. Check the URL, and that the file was uploaded`,
      )
    return { response, bytes }
  }

  /** Retries transient failures as the loader does. Rejects with a `StreamError`, or with the signal's reason. */
  #download(url: string, maxBytes: number, headers?: Record<string, string>): Promise<Download> {
    const signal = this.#signal
    const init = { headers: { ...headers, origin: FOREIGN_ORIGIN } }
    return this.#retryPolicy.run(async () => {
      const chunks: Uint8Array[] = []
      let totalBytes = 0
      let response: Response | undefined
      function appendChunk(chunk: Uint8Array): void {
        chunks.push(chunk)
        totalBytes += chunk.length
        if (totalBytes > maxBytes)
          throw new StreamError("format", url, `the response exceeds ${maxBytes} bytes, the limit for this file`)
      }
      function onResponse(received: Response): typeof appendChunk {
        response = received
        return appendChunk
      }
      await this.#files.client.get(url, { init, signal, onResponse })
      return { response: response as Response, bytes: Buffer.concat(chunks) }
    }, signal)
  }

  /** Replaces `fetch`, which hides redirects, because a browser requires the CORS header on each one. */
  async #followRedirects(initialUrl: string, init?: RequestInit): Promise<Response> {
    let url = initialUrl
    for (let redirectCount = 0; redirectCount <= MAX_REDIRECT_COUNT; redirectCount++) {
      const response = await fetch(url, { ...init, redirect: "manual" })
      // An error page often comes from a proxy, so its headers say nothing about those of the build's files.
      if (response.status >= 400) return response
      const allowedOrigin = response.headers.get("access-control-allow-origin")
      if (allowedOrigin !== "*" && allowedOrigin !== FOREIGN_ORIGIN) this.#problems.add("noCors")
      const location = response.headers.get("location")
      if (response.ok || !location) return response
      await response.body?.cancel()
      this.#problems.add("redirect")
      const target = URL.parse(location, url)
      const problem = findUrlProblem(target)
      if (problem) throw new StreamError("refused", initialUrl, `the target of its redirect ${problem}`)
      url = String(target)
    }
    throw new StreamError("refused", initialUrl, "it redirects in a loop. Correct the server's redirect rules")
  }
}
