// Loads the images that are not streamed, as ordinary textures. Each texture starts with one texel of the mean color
// and remains the same object when its image changes, so no shader is recompiled, and its clones are updated too.
import {
  ClampToEdgeWrapping,
  LinearFilter,
  LinearMipmapLinearFilter,
  LinearMipmapNearestFilter,
  type MinificationTextureFilter,
  MirroredRepeatWrapping,
  NearestFilter,
  NearestMipmapLinearFilter,
  NearestMipmapNearestFilter,
  RepeatWrapping,
  SRGBColorSpace,
  Texture,
  type Wrapping,
} from "three"
import type { ImageRecord, ImageSize, TextureRecord } from "../format/manifest.ts"
import { RequestQueue } from "../net/request-queue.ts"
import { StreamError } from "../net/stream-error.ts"
import type { Asset } from "../streaming/asset.ts"
import type { Updatable } from "../streaming/context.ts"
import { getFileRetryTimeMs } from "./file-retry.ts"
import { canDecodeImages, decodeImage } from "./image-decoder.ts"
import { getImageGpuBytes, getTextureBudget, type TextureBudget } from "./texture-budget.ts"
import { observeTextureClones } from "./three-internals.ts"

// The WebGL constants of a `TextureRecord`.
const GL_NEAREST = 9728
const GL_LINEAR = 9729
const GL_NEAREST_MIPMAP_NEAREST = 9984
const GL_LINEAR_MIPMAP_NEAREST = 9985
const GL_NEAREST_MIPMAP_LINEAR = 9986
const GL_CLAMP_TO_EDGE = 33071
const GL_MIRRORED_REPEAT = 33648

const WRAP_MODES = new Map<number | undefined, Wrapping>([
  [GL_CLAMP_TO_EDGE, ClampToEdgeWrapping],
  [GL_MIRRORED_REPEAT, MirroredRepeatWrapping],
])
const MIN_FILTERS = new Map<number | undefined, MinificationTextureFilter>([
  [GL_NEAREST, NearestFilter],
  [GL_LINEAR, LinearFilter],
  [GL_NEAREST_MIPMAP_NEAREST, NearestMipmapNearestFilter],
  [GL_LINEAR_MIPMAP_NEAREST, LinearMipmapNearestFilter],
  [GL_NEAREST_MIPMAP_LINEAR, NearestMipmapLinearFilter],
])

/** This leaves some of the six connections of HTTP/1.1 to geometry. */
const MAX_CONCURRENT_IMAGE_COUNT = 4

interface ImageState {
  record: ImageRecord
  /** The textures of the build's materials. They share one `source`, and thus their GPU memory. */
  textures: Texture[]
  /** The application's clones of those textures, which initially share the same `source`. */
  clones: Texture[]
  /** The encoded image, which is retained for decoding at another size. */
  file?: Blob
  bitmap?: ImageBitmap
  /** The size that was requested for `bitmap`. */
  decodedSize?: ImageSize
  /** The time before which the image is not requested again after a transient failure. */
  retryTimeMs?: number | undefined
  hasFailed?: boolean
}

function applySampler(texture: Texture, record: TextureRecord): void {
  texture.wrapS = WRAP_MODES.get(record.wrapS) ?? RepeatWrapping
  texture.wrapT = WRAP_MODES.get(record.wrapT) ?? RepeatWrapping
  texture.magFilter = record.magFilter === GL_NEAREST ? NearestFilter : LinearFilter
  texture.minFilter = MIN_FILTERS.get(record.minFilter) ?? LinearMipmapLinearFilter
}

/** The textures of one asset. Each image is decoded again whenever the memory budget changes its size. */
export class ImageTextures implements Updatable {
  readonly #asset: Asset
  readonly #budget: TextureBudget
  readonly #queue: RequestQueue<ImageState>
  /** The images that have a texture, by their index in the manifest. */
  readonly #images = new Map<number, ImageState>()

  constructor(asset: Asset) {
    this.#asset = asset
    this.#budget = getTextureBudget(asset.context)
    this.#queue = new RequestQueue({
      concurrency: MAX_CONCURRENT_IMAGE_COUNT,
      counters: asset.files.counters,
      execute: ({ items: [image], signal }) => this.#loadImage(image, signal),
      onRequestEnd: () => {
        this.update()
        asset.context.scheduleUpdate()
      },
    })
  }

  get gpuBytes(): number {
    let totalBytes = 0
    for (const { bitmap } of this.#images.values())
      if (bitmap) totalBytes += getImageGpuBytes([bitmap.width, bitmap.height])
    return totalBytes
  }

  get isLoading(): boolean {
    return this.#queue.activeRequestCount > 0 || this.#listOutdatedImages().length > 0
  }

  get hasFailed(): boolean {
    return [...this.#images.values()].some(({ hasFailed }) => hasFailed)
  }

  /** Returns null where images cannot be decoded. The image starts to load at the next `update`. */
  createTexture(record: TextureRecord, { isSrgb }: { isSrgb: boolean }): Texture | null {
    if (!canDecodeImages()) return null
    const image = this.#images.get(record.image) ?? this.#addImage(record.image)
    const texture = new Texture(new ImageData(Uint8ClampedArray.from(image.record.mean), 1))
    if (image.textures[0]) texture.source = image.textures[0].source as typeof texture.source
    texture.flipY = false
    applySampler(texture, record)
    if (isSrgb) texture.colorSpace = SRGBColorSpace
    if (record.transform) {
      texture.matrixAutoUpdate = false
      texture.matrix.set(...record.transform, 0, 0, 1)
    }
    texture.needsUpdate = true
    image.textures.push(texture)
    observeTextureClones(texture, (clone) => image.clones.push(clone))
    return texture
  }

  /** Starts to load the images that are absent or have the wrong size. Each load schedules an update when it ends. */
  update(): boolean {
    const nowMs = performance.now()
    const outdatedImages = this.#listOutdatedImages()
    const dueImages = outdatedImages.filter(({ retryTimeMs = 0 }) => retryTimeMs <= nowMs)
    this.#queue.dispatch(dueImages)
    return dueImages.length < outdatedImages.length
  }

  /** Images do not depend on views. */
  removeUnusedViews(): void {}

  dispose(): void {
    this.#asset.context.updatables.delete(this)
    for (const { record, textures, bitmap } of this.#images.values()) {
      for (const texture of textures) texture.dispose()
      bitmap?.close()
      this.#budget.removeImage(record)
    }
    this.#images.clear()
    this.#queue.cancelAll()
  }

  #addImage(imageIndex: number): ImageState {
    const record = this.#asset.manifest.images?.[imageIndex] as ImageRecord
    const image = { record, textures: [], clones: [] }
    this.#images.set(imageIndex, image)
    this.#budget.addImage(record)
    this.#asset.context.updatables.add(this)
    return image
  }

  #listOutdatedImages(): ImageState[] {
    return [...this.#images.values()].filter(({ record, decodedSize, hasFailed }) => {
      const [width, height] = this.#budget.getImageSize(record)
      return !hasFailed && (width !== decodedSize?.[0] || height !== decodedSize?.[1])
    })
  }

  async #loadImage(image: ImageState, signal: AbortSignal): Promise<void> {
    const { record } = image
    const { files } = this.#asset
    try {
      const fetchPart = (name: string) =>
        files.fetchFile(name, { signal, parse: (bytes) => bytes, counters: files.counters })
      image.file ??= new Blob(await Promise.all(record.files.map(fetchPart)))
      const size = this.#budget.getImageSize(record)
      const bitmap = await decodeImage(image.file, record.size, size)
      if (signal.aborted) return bitmap.close()
      image.decodedSize = size
      this.#setBitmap(image, bitmap)
    } catch (cause) {
      if (signal.aborted) return
      const url = files.getUrl(record.files[0])
      const error = cause instanceof StreamError ? cause : new StreamError("damaged", url, `invalid image: ${cause}`)
      image.retryTimeMs = getFileRetryTimeMs(error)
      image.hasFailed = image.retryTimeMs === undefined
      this.#asset.reportError(error)
    }
  }

  #setBitmap(image: ImageState, bitmap: ImageBitmap): void {
    const clones = image.clones.filter(({ source }) => source === image.textures[0].source)
    for (const texture of [...image.textures, ...clones]) {
      texture.dispose()
      texture.image = bitmap
      texture.needsUpdate = true
    }
    image.bitmap?.close()
    image.bitmap = bitmap
    this.#asset.notifyChange()
  }
}
