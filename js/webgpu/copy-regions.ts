// Executes the `CopyRegion`s of an `UploadBatch` on arrays in main memory.
import type { TypedArray } from "three"
import {
  COPY_REGION_BYTES,
  COPY_REGION_COUNT,
  COPY_REGION_DESTINATION_INDEX,
  COPY_REGION_SOURCE_INDEX,
} from "../bindings/layout.ts"

export function forEachRegion(
  regions: Uint32Array,
  visit: (sourceIndex: number, destinationIndex: number, count: number) => void,
): void {
  for (let offset = 0; offset < regions.byteLength; offset += COPY_REGION_BYTES) {
    const sourceIndex = regions[(offset + COPY_REGION_SOURCE_INDEX) / 4]
    const destinationIndex = regions[(offset + COPY_REGION_DESTINATION_INDEX) / 4]
    visit(sourceIndex, destinationIndex, regions[(offset + COPY_REGION_COUNT) / 4])
  }
}

/** Each element of a region is `stride` values of the arrays. */
export function copyRegions(regions: Uint32Array, source: TypedArray, destination: TypedArray, stride: number): void {
  forEachRegion(regions, (sourceIndex, destinationIndex, count) => {
    destination.set(source.subarray(sourceIndex * stride, (sourceIndex + count) * stride), destinationIndex * stride)
  })
}
