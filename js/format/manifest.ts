// The types and the parser of a build's manifest.json. docs/format.md specifies the fields.
import { MAX_FILES_PER_IMAGE, MAX_IMAGE_COUNT } from "./limits.ts"
import {
  expectInteger,
  expectPattern,
  expectTuple,
  FINITE_NUMBER,
  formatValue,
  INTEGER,
  ManifestError,
  ManifestValidator,
  OBJECT,
  SAFE_INTEGER,
} from "./validation.ts"

/** The format number that this version writes, and the highest that it reads. */
export const CURRENT_FORMAT = 5

const LEGACY_FORMATS = [2, 3, 4]
const MAX_CLIP_BOX_COUNT = 16
const MAX_MATERIAL_COUNT = 4096

export type Point = [x: number, y: number, z: number]
export type ImageSize = [width: number, height: number]

export interface Bounds {
  min: Point
  max: Point
}

/** A manifest in format 2, 3 or 4 whose other fields `validateLegacyManifest` has not checked yet. */
export interface UncheckedLegacyManifest {
  format: 2 | 3 | 4
}

/** The manifest.json of a format 5 build. */
export interface Manifest {
  format: typeof CURRENT_FORMAT
  /** The name of the binary file to read first. It is in the same directory as the manifest. */
  head: string
  /** The triangle count of the finest level. */
  triangles: number
  /** The total size of the pages and the group directory, which is all binary files except images. */
  bytes: number
  /** The point that stored positions are relative to, in source coordinates. */
  origin: Point
  /** The bounding box, in source coordinates. */
  bounds: Bounds
  /** Clip boxes in source coordinates. If present, only geometry that intersects one of them is drawn. */
  roots?: Bounds[]
  /** A lower bound on the `detailCap` option, for a manifest that withholds the finest levels. */
  detailCap?: number
  /** The earlier format in which the hierarchy was built. Its groups may not all preserve their borders. */
  repackedFrom?: number
  /** Whether vertices have colors. */
  colours?: boolean
  /** The materials that clusters index. If the source has none, this is absent and every cluster has index 0. */
  materials?: MaterialRecord[]
  images?: ImageRecord[]
  tiles?: TileSet
}

/** The virtual texture that holds every streamed map. `validateTiles` checks it. */
export interface TileSet {
  size: ImageSize
  /** The name of the file that lists the length and checksum of each tile. */
  index: string
  files: string[]
}

/** A color map that is a rectangle of the virtual texture. */
export interface StreamedMap extends Pick<TextureRecord, "transform"> {
  /** The rectangle's top left corner, in texels. */
  at: [left: number, top: number]
  size: ImageSize
  /** The mean red, green and blue, from 0 to 255. It is drawn until a tile is resident. */
  mean: number[]
}

/** A JPEG, PNG, WebP or AVIF image. */
export interface ImageRecord {
  /** The files whose concatenation is the encoded image. */
  files: string[]
  size: ImageSize
  /** The mean red, green, blue and alpha, from 0 to 255. It is drawn until the image has loaded. */
  mean: number[]
}

export interface TextureRecord {
  /** An index into the manifest's `images`. */
  image: number
  /** Maps (u, v) to (au + bv + c, du + ev + f), where (0, 0) is the image's top left corner. */
  transform?: [a: number, b: number, c: number, d: number, e: number, f: number]
  /** The sampler fields hold WebGL constants, as in glTF. The defaults are repeat wrapping and trilinear filtering. */
  wrapS?: number
  wrapT?: number
  magFilter?: number
  minFilter?: number
}

/** The texture fields of a material. */
export const MAP_NAMES = [
  "map",
  "emissiveMap",
  "alphaMap",
  "normalMap",
  "bumpMap",
  "roughnessMap",
  "metalnessMap",
  "aoMap",
] as const

export type MapName = (typeof MAP_NAMES)[number]

/** The maps whose texels are sRGB. All others are linear. */
export const SRGB_MAP_NAMES: readonly MapName[] = ["map", "emissiveMap"]

/** The scalar fields of a material that are copied to three.js unchanged. */
export const FACTOR_NAMES = ["opacity", "alphaTest", "roughness", "metalness", "bumpScale", "aoMapIntensity"] as const

export type FactorName = (typeof FACTOR_NAMES)[number]

/** A material. Fields that MeshStandardMaterial also has share its meanings and defaults. Colors are linear. */
export interface MaterialRecord extends Partial<Record<MapName, TextureRecord>>, Partial<Record<FactorName, number>> {
  name?: string
  unlit?: boolean
  doubleSided?: boolean
  transparent?: boolean
  /** False if the build's vertex colors do not apply to this material. */
  vertexColors?: boolean
  color?: Point
  emissive?: Point
  normalScale?: number
  /** Replaces `map` with a rectangle of the virtual texture. */
  streamedMap?: StreamedMap
  /** True for coarse clusters that have a streamed map baked into their vertex colors. Baked materials come last. */
  baked?: boolean
}

/** Matches the name of every binary file of a format 5 build. */
export const BINARY_FILE_PATTERN = /^theia-[0-9a-f]{16}\.bin$/

export const BINARY_FILE_NAME = expectPattern(BINARY_FILE_PATTERN, 'a file name of the form "theia-HASH.bin"')

const POINT = expectTuple(3)

function checkBounds(validator: ManifestValidator, field: string, bounds: Bounds): void {
  validator.check(field, bounds, OBJECT)
  validator.check(`${field}.min`, bounds.min, POINT)
  validator.check(`${field}.max`, bounds.max, POINT)
}

function checkImage(validator: ManifestValidator, field: string, image: ImageRecord): void {
  validator.check(field, image, OBJECT)
  validator.checkList(`${field}.files`, image.files, MAX_FILES_PER_IMAGE, (fileField, file) =>
    validator.check(fileField, file, BINARY_FILE_NAME),
  )
  validator.check(`${field}.size`, image.size, expectTuple(2))
  validator.check(`${field}.mean`, image.mean, expectTuple(4))
}

function checkMaterial(
  validator: ManifestValidator,
  field: string,
  material: MaterialRecord,
  imageCount: number,
): void {
  validator.check(field, material, OBJECT)
  const imageIndexRule = {
    ...expectInteger(0, imageCount - 1),
    expected: `an index below the image count of ${imageCount}`,
  }
  for (const name of MAP_NAMES) {
    const texture = material[name]
    if (!texture) continue
    validator.check(`${field}.${name}.image`, texture.image, imageIndexRule)
    if (texture.transform) validator.check(`${field}.${name}.transform`, texture.transform, expectTuple(6))
  }
  for (const name of [...FACTOR_NAMES, "normalScale"] as const)
    validator.check(`${field}.${name}`, material[name] ?? 0, FINITE_NUMBER)
  for (const name of ["color", "emissive"] as const)
    if (material[name]) validator.check(`${field}.${name}`, material[name], POINT)
}

function checkManifest(validator: ManifestValidator, manifest: Manifest): void {
  const { roots, images, materials } = manifest
  validator.check("head", manifest.head, BINARY_FILE_NAME)
  validator.check("triangles", manifest.triangles, SAFE_INTEGER)
  validator.check("bytes", manifest.bytes, SAFE_INTEGER)
  validator.check("origin", manifest.origin, POINT)
  checkBounds(validator, "bounds", manifest.bounds)
  if (roots) validator.checkList("roots", roots, MAX_CLIP_BOX_COUNT, (field, box) => checkBounds(validator, field, box))
  validator.check("detailCap", manifest.detailCap ?? 0, INTEGER)
  if (images)
    validator.checkList("images", images, MAX_IMAGE_COUNT, (field, image) => checkImage(validator, field, image))
  if (materials)
    validator.checkList("materials", materials, MAX_MATERIAL_COUNT, (field, material) =>
      checkMaterial(validator, field, material, images?.length ?? 0),
    )
}

/**
 * Parses a manifest, and validates it if it is in format 5. The virtual texture is left to `validateTiles`, because a
 * mesh can be drawn without it. Throws a `ManifestError` that names `location`, the manifest's path or URL.
 */
export function parseManifest(text: string, location: string): Manifest | UncheckedLegacyManifest {
  let json: { format?: unknown } | null
  try {
    json = JSON.parse(text)
  } catch {
    throw new ManifestError(location, 'not JSON. Check that the path is a directory written by "theia build".')
  }
  const format = json?.format
  if (typeof format !== "number")
    throw new ManifestError(
      location,
      `not a Theia manifest: expected a number in "format", got ${formatValue(format)}.`,
    )
  if (LEGACY_FORMATS.includes(format)) return json as UncheckedLegacyManifest
  if (format !== CURRENT_FORMAT) {
    const remedy = format > CURRENT_FORMAT ? "Upgrade three-theia." : 'Run "theia build" again.'
    throw new ManifestError(
      location,
      `unsupported format ${format}: this version reads formats ${LEGACY_FORMATS[0]} to ${CURRENT_FORMAT}. ${remedy}`,
    )
  }
  const manifest = json as Manifest
  checkManifest(new ManifestValidator(location), manifest)
  return manifest
}
