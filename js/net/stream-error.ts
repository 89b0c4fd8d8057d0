/**
 * - `network`: no response, or a broken connection
 * - `timeout`: a response that stalled
 * - `server`: a transient HTTP error, such as 503 or 429
 * - `refused`: a permanent HTTP error, such as 403 or 404
 * - `damaged`: a truncated response, or one with an invalid checksum or content
 * - `cors`: a cross-origin server that does not allow this page to read its responses
 * - `format`: not a build, or a build in a format that this version does not read
 */
export type ErrorKind = "network" | "timeout" | "server" | "refused" | "damaged" | "cors" | "format"

/** @internal Returns `url` without its query string, which may hold a signature that must not be logged. */
export function stripQuery(url: string): string {
  return url.split("?")[0] as string
}

/** A failure to load a part of a build. */
export class StreamError extends Error {
  override readonly name = "StreamError"
  declare readonly kind: ErrorKind
  /** The URL without its query string, which may hold a signature. */
  declare readonly url: string
  /** The HTTP status, if the server responded with an error. */
  declare readonly status?: number
  /** The delay that the server's `Retry-After` header requests. */
  declare readonly retryAfterMs?: number

  /** The message is the URL followed by `problem`. */
  constructor(kind: ErrorKind, url: string, problem: string, details?: Partial<StreamError>) {
    const path = stripQuery(url)
    super(`${path}: ${problem}`)
    Object.assign(this, { kind, url: path }, details)
  }
}

/** @internal Whether repeating the request would fail in the same way. */
export function isPermanentError({ kind }: StreamError): boolean {
  return kind === "refused" || kind === "format" || kind === "cors"
}

/** @internal */
export function createCorruptFileError(url: string, problem = "corrupt or truncated response"): StreamError {
  return new StreamError("damaged", url, `${problem}. If the error persists, upload the build again.`)
}

/** @internal */
export function createDisposedError(): DOMException {
  return new DOMException("The mesh has been disposed.", "AbortError")
}
