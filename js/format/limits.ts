/** The maximum size of a manifest, and of every binary file of a format 5 build. wasm/format/ has the same limit. */
export const MAX_FILE_BYTES = 4 * 1024 * 1024

/** The maximum length of a manifest's `images`. Streamed maps are not in that list. */
export const MAX_IMAGE_COUNT = 4096

export const MAX_FILES_PER_IMAGE = 64
