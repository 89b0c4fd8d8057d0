// Reads the mip levels that the native tool has built in a color map's file. The tool reports the size and the offsets
// of each level and the block size. native/texture/pyramid.h describes the order of the blocks within a level.
import { closeSync, openSync, readSync } from "node:fs"
import type { PyramidLayout } from "../native/protocol.ts"
import type { ColorMap } from "./color-map.ts"

/** A texel is an sRGB triple. */
export const TEXEL_BYTES = 3

/** The columns or rows from `start` up to, but not including, `end`. */
export interface TexelRange {
  start: number
  end: number
}

/** Coverage is looked up this many levels above the one in question, where one texel stands for 16 by 16. */
const COVERAGE_LEVEL_OFFSET = 4

class PyramidFile implements Disposable {
  readonly #path: string
  readonly #descriptor: number

  constructor(path: string) {
    this.#path = path
    this.#descriptor = openSync(path, "r")
  }

  read(target: Uint8Array, targetOffset: number, byteCount: number, fileOffset: number): void {
    if (readSync(this.#descriptor, target, targetOffset, byteCount, fileOffset) < byteCount)
      throw new Error(`${this.#path} is truncated: expected ${byteCount} bytes at offset ${fileOffset}`)
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor)
  }
}

export class Pyramid {
  readonly colorMap: ColorMap
  readonly #layout: PyramidLayout

  constructor(colorMap: ColorMap, layout: PyramidLayout) {
    this.colorMap = colorMap
    this.#layout = layout
  }

  /** The size of the finest level. */
  get size(): [width: number, height: number] {
    return this.colorMap.size
  }

  getLevelSize(level: number): [width: number, height: number] {
    const { width, height } = this.#layout.levels[level]
    return [width, height]
  }

  /** Returns the scratch space that `copyTexels` needs for `columnCount` columns: one row of complete blocks. */
  getScratchBytes(columnCount: number): number {
    const { blockWidth, blockHeight } = this.#layout
    return (columnCount + 2 * blockWidth) * blockHeight * TEXEL_BYTES
  }

  /**
   * Copies a rectangle of `level` to `targetOffset` in `target`. The end of `target` serves as scratch space (see
   * `getScratchBytes`), because `copyWithin` is the only way to copy part of an array without allocating a view.
   */
  copyTexels(
    level: number,
    columns: TexelRange,
    rows: TexelRange,
    target: Uint8Array,
    targetOffset: number,
    targetRowBytes: number,
  ): void {
    const { blockWidth, blockHeight, levels } = this.#layout
    const { width, height, colorOffset } = levels[level]
    const scratchOffset = target.length - this.getScratchBytes(columns.end - columns.start)
    const alignedLeft = columns.start - (columns.start % blockWidth)
    const alignedRight = Math.min(Math.ceil(columns.end / blockWidth) * blockWidth, width)
    using file = new PyramidFile(this.colorMap.path)
    for (let top = rows.start - (rows.start % blockHeight); top < rows.end; top += blockHeight) {
      const blockRowCount = Math.min(blockHeight, height - top)
      const byteCount = (alignedRight - alignedLeft) * blockRowCount * TEXEL_BYTES
      file.read(
        target,
        scratchOffset,
        byteCount,
        colorOffset + (top * width + alignedLeft * blockRowCount) * TEXEL_BYTES,
      )
      const firstRow = Math.max(top, rows.start)
      const endRow = Math.min(top + blockRowCount, rows.end)
      for (let left = alignedLeft; left < columns.end; left += blockWidth) {
        const blockColumnCount = Math.min(blockWidth, width - left)
        const blockOffset = scratchOffset + (left - alignedLeft) * blockRowCount * TEXEL_BYTES
        const firstColumn = Math.max(left, columns.start)
        const runBytes = (Math.min(left + blockColumnCount, columns.end) - firstColumn) * TEXEL_BYTES
        for (let row = firstRow; row < endRow; row++) {
          const from = blockOffset + ((row - top) * blockColumnCount + firstColumn - left) * TEXEL_BYTES
          const to = targetOffset + (row - rows.start) * targetRowBytes + (firstColumn - columns.start) * TEXEL_BYTES
          target.copyWithin(to, from, from + runBytes)
        }
      }
    }
  }

  /** Returns whether the mesh covers any of the squares of 16 by 16 texels that a rectangle of `level` overlaps. */
  isCovered(level: number, columns: TexelRange, rows: TexelRange): boolean {
    const { levels } = this.#layout
    const coverageLevel = Math.min(level + COVERAGE_LEVEL_OFFSET, levels.length - 1)
    if (coverageLevel <= level) return true
    const { width, coverageOffset } = levels[coverageLevel]
    const shift = coverageLevel - level
    const firstColumn = columns.start >> shift
    const lastColumn = (columns.end - 1) >> shift
    const coverage = new Uint8Array(lastColumn - firstColumn + 1)
    using file = new PyramidFile(this.colorMap.path)
    for (let row = rows.start >> shift; row <= (rows.end - 1) >> shift; row++) {
      file.read(coverage, 0, coverage.length, coverageOffset + row * width + firstColumn)
      if (coverage.some(Boolean)) return true
    }
    return false
  }

  /** Returns the mean of the texels that the mesh covers, which is the single texel of the coarsest level. */
  readMeanColor(): number[] {
    const { levels } = this.#layout
    const texel = new Uint8Array(TEXEL_BYTES)
    using file = new PyramidFile(this.colorMap.path)
    file.read(texel, 0, TEXEL_BYTES, levels[levels.length - 1].colorOffset)
    return [...texel]
  }
}
