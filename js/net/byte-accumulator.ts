import { MAX_FILE_BYTES } from "../format/limits.ts"
import { StreamError } from "./stream-error.ts"

/** Collects the chunks of a response whose length is unknown, up to a limit. */
export class ByteAccumulator {
  readonly #url: string
  readonly #maxBytes: number
  readonly #chunks: Uint8Array[] = []
  #length = 0

  constructor(url: string, maxBytes = MAX_FILE_BYTES) {
    this.#url = url
    this.#maxBytes = maxBytes
  }

  /** Throws a `StreamError` of kind "format" once the total exceeds `maxBytes`. */
  readonly append = (chunk: Uint8Array): void => {
    this.#chunks.push(chunk)
    this.#length += chunk.length
    if (this.#length > this.#maxBytes)
      throw new StreamError(
        "format",
        this.#url,
        `response is too long for a build: expected at most ${this.#maxBytes} bytes, got ${this.#length} or more.`,
      )
  }

  /** Returns a copy of all chunks, concatenated. */
  getBytes(): Uint8Array<ArrayBuffer> {
    const bytes = new Uint8Array(this.#length)
    let offset = 0
    for (const chunk of this.#chunks) {
      bytes.set(chunk, offset)
      offset += chunk.length
    }
    return bytes
  }
}
