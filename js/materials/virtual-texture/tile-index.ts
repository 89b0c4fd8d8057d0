import { MAX_FILE_BYTES } from "../../format/limits.ts"
import type { TileSet } from "../../format/manifest.ts"
import type { BuildFiles } from "../../net/build-files.ts"
import type { ByteRange } from "../../net/range-reader.ts"
import { createCorruptFileError } from "../../net/stream-error.ts"

/** An entry of the index file is a tile's length and its checksum, each a little-endian uint32. */
const WORDS_PER_ENTRY = 2
const ENTRY_BYTES = 4 * WORDS_PER_ENTRY

/** The location and the checksum of every tile of a virtual texture. */
export class TileIndex {
  readonly tileCount: number
  readonly #fileNames: string[]
  readonly #entries: Uint32Array
  /** For each tile, its file's index times `MAX_FILE_BYTES`, plus its offset in that file. */
  readonly #positions: Float64Array

  /** Fetches the index file. Rejects with a `StreamError` if it cannot be loaded or does not match `tileSet`. */
  static fetch(files: BuildFiles, tileSet: TileSet, tileCount: number, signal: AbortSignal): Promise<TileIndex> {
    const parse = (bytes: Uint8Array): TileIndex => {
      const url = files.getUrl(tileSet.index)
      const expectedBytes = tileCount * ENTRY_BYTES
      if (bytes.length !== expectedBytes)
        throw createCorruptFileError(url, `corrupt tile index: expected ${expectedBytes} bytes, got ${bytes.length}`)
      const index = new TileIndex(tileSet.files, new Uint32Array(bytes.buffer))
      if (!index.#fitsInFiles())
        throw createCorruptFileError(url, `corrupt tile index: the tiles do not fit in ${tileSet.files.length} files`)
      return index
    }
    return files.fetchFile(tileSet.index, { signal, parse, counters: files.counters })
  }

  private constructor(fileNames: string[], entries: Uint32Array) {
    this.tileCount = entries.length / WORDS_PER_ENTRY
    this.#fileNames = fileNames
    this.#entries = entries
    this.#positions = new Float64Array(this.tileCount)
    let position = 0
    for (let tileIndex = 0; tileIndex < this.tileCount; tileIndex++) {
      const length = this.getLength(tileIndex)
      // A tile that does not fit in the rest of a file starts the next file.
      const availableBytes = MAX_FILE_BYTES - (position % MAX_FILE_BYTES)
      if (length > availableBytes) position += availableBytes
      this.#positions[tileIndex] = position
      position += length
    }
  }

  /** The length is zero for a tile that the mesh does not use, and for an index outside the virtual texture. */
  getLength(tileIndex: number): number {
    return this.#entries[WORDS_PER_ENTRY * tileIndex] ?? 0
  }

  getChecksum(tileIndex: number): number {
    return this.#entries[WORDS_PER_ENTRY * tileIndex + 1]
  }

  getRange(tileIndex: number): ByteRange {
    const position = this.#positions[tileIndex]
    return {
      file: this.#fileNames[Math.floor(position / MAX_FILE_BYTES)],
      offset: position % MAX_FILE_BYTES,
      length: this.getLength(tileIndex),
    }
  }

  #fitsInFiles(): boolean {
    const capacityBytes = this.#fileNames.length * MAX_FILE_BYTES
    return this.#positions.every((position, tileIndex) => {
      const length = this.getLength(tileIndex)
      return length <= MAX_FILE_BYTES && position + length <= capacityBytes
    })
  }
}
