import { type Manifest, parseManifest, type UncheckedLegacyManifest } from "../format/manifest.ts"
import { ManifestError } from "../format/validation.ts"
import { ByteAccumulator } from "./byte-accumulator.ts"
import { type Fetch, HttpClient } from "./http-client.ts"
import { NetworkCounters } from "./network-counters.ts"
import { type FileServer, PARTIAL_CONTENT } from "./range-reader.ts"
import { RetryPolicy } from "./retry-policy.ts"
import { createCorruptFileError, StreamError } from "./stream-error.ts"

const DEFAULT_MANIFEST_NAME = "manifest.json"
const JSON_FILE_PATTERN = /[^/]*\.json$/i

export interface FileRequest<Result> {
  signal: AbortSignal
  /** Converts the response to the result. If it throws a transient `StreamError`, the file is requested again. */
  parse(bytes: Uint8Array<ArrayBuffer>, response: Response): Result | Promise<Result>
  /** The options of the first attempt. Later attempts bypass the cache instead. */
  firstInit?: RequestInit
  /** The counters in which to record each attempt, if any. */
  counters?: NetworkCounters
}

/** Resolves the URLs of one hosted build, and fetches entire files from it with retries. */
export class BuildFiles implements FileServer {
  readonly client: HttpClient
  readonly counters = new NetworkCounters()
  supportsRanges = false
  readonly #retryPolicy = new RetryPolicy()
  readonly #manifestName: string
  readonly #query: string
  #directoryUrl: string

  /** `url` names the build directory or its manifest. Its query string, which may be a signature, is always sent. */
  constructor(url: string, fetch: Fetch) {
    const [, path = "", query = ""] = /^([^?#]*)(\?[^#]*)?/.exec(url) ?? []
    const directory = path.replace(JSON_FILE_PATTERN, "")
    this.#manifestName = JSON_FILE_PATTERN.exec(path)?.[0] ?? DEFAULT_MANIFEST_NAME
    this.#directoryUrl = directory === "" || directory.endsWith("/") ? directory : `${directory}/`
    this.#query = query
    this.client = new HttpClient(fetch)
  }

  getUrl(file: string): string {
    return this.#directoryUrl + file + this.#query
  }

  get manifestUrl(): string {
    return this.getUrl(this.#manifestName)
  }

  /** Fetches all of `file` and returns the result of `request.parse`. Transient failures are retried. */
  fetchFile<Result>(file: string, request: FileRequest<Result>): Promise<Result> {
    const url = this.getUrl(file)
    const attempt = (attemptNumber: number): Promise<Result> =>
      this.#fetchOnce(url, attemptNumber === 1 ? (request.firstInit ?? {}) : { cache: "reload" }, request)
    return this.#retryPolicy.run(attempt, request.signal)
  }

  /** Fetches and parses the manifest. It is revalidated, because no other file changes its content under one name. */
  fetchManifest(signal: AbortSignal): Promise<Manifest | UncheckedLegacyManifest> {
    const url = this.manifestUrl
    let previousText: string | undefined
    const parse = (bytes: Uint8Array, response: Response): Manifest | UncheckedLegacyManifest => {
      const text = new TextDecoder().decode(bytes)
      if (/^\s*</.test(text))
        throw new StreamError(
          "format",
          url,
          "expected JSON, got a web page, which some servers return for an unknown path. Check the path.",
        )
      this.#adoptRedirect(response)
      try {
        return parseManifest(text, url)
      } catch (error) {
        if (!(error instanceof ManifestError)) throw error
        // The same invalid text in two responses was not corrupted in transit.
        const kind = text === previousText ? "format" : "damaged"
        previousText = text
        throw new StreamError(kind, url, error.problem)
      }
    }
    return this.#fetchInitialFile(this.#manifestName, { signal, parse, firstInit: { cache: "no-cache" } })
  }

  /**
   * Fetches the head file and returns the result of `parse`, which returns undefined for corrupt bytes. The request is
   * for a range that covers the file, to detect whether the server supports ranges.
   */
  fetchHead<Result>(
    file: string,
    signal: AbortSignal,
    parse: (bytes: Uint8Array) => Promise<Result | undefined>,
  ): Promise<Result> {
    const parseResponse = async (bytes: Uint8Array, response: Response): Promise<Result> => {
      const result = await parse(bytes)
      if (result === undefined) throw createCorruptFileError(this.getUrl(file))
      this.supportsRanges = response.status === PARTIAL_CONTENT
      return result
    }
    return this.#fetchInitialFile(file, { signal, parse: parseResponse, firstInit: { headers: { Range: "bytes=0-" } } })
  }

  /**
   * Fetches a file without which the load fails. A browser reports both a CORS failure and a transient error without a
   * CORS header as a network error, so the cause is diagnosed only after the last attempt.
   */
  async #fetchInitialFile<Result>(file: string, request: FileRequest<Result>): Promise<Result> {
    const url = this.getUrl(file)
    try {
      return await this.fetchFile(file, request)
    } catch (error) {
      const isNetworkError = error instanceof StreamError && error.kind === "network"
      if (!isNetworkError || !(await this.client.isBlockedByCors(url))) throw error
      const remedy = 'Have the server send "Access-Control-Allow-Origin: *", in error responses too.'
      throw new StreamError("cors", url, `blocked by CORS. ${remedy}`)
    }
  }

  async #fetchOnce<Result>(url: string, init: RequestInit, request: FileRequest<Result>): Promise<Result> {
    const { signal, counters } = request
    const body = new ByteAccumulator(url)
    let response: Response | undefined
    const onResponse = (received: Response) => {
      response = received
      return body.append
    }
    await this.client.get(url, { init, signal, onResponse, counters })
    return request.parse(body.getBytes(), response as Response)
  }

  /** If the manifest was redirected to a directory that takes the same query, later requests go there directly. */
  #adoptRedirect({ redirected, url }: Response): void {
    const suffix = this.#manifestName + this.#query
    if (redirected && url.endsWith(`/${suffix}`)) this.#directoryUrl = url.slice(0, -suffix.length)
  }
}
