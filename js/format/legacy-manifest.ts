// The types and the validation of manifests in formats 2, 3 and 4. docs/formats-2-4.md specifies the fields.
import type { Point, UncheckedLegacyManifest } from "./manifest.ts"
import {
  expectInteger,
  expectPattern,
  expectTuple,
  expectValue,
  ManifestValidator,
  OBJECT,
  type Rule,
  SAFE_INTEGER,
} from "./validation.ts"

/** The location of a page in the file of its level. */
export interface PageRange {
  id: number
  level: number
  offset: number
  length: number
}

/** A quantization grid: position = origin + step * integer coordinate. */
export interface Grid {
  origin: Point
  step: number
}

export type Sphere = [x: number, y: number, z: number, radius: number]

export interface LevelFile {
  file: string
  byteLength: number
}

export interface LegacyManifest extends UncheckedLegacyManifest {
  name?: string | undefined
  build?: string
  floatsPerVertex: 8
  recordWords: 32
  vertexBytes?: 20
  quantisation?: Grid & { positionBits: number }
  wireRecordWords?: 17
  recordGrid?: Grid
  clusterCount: number
  pageCount: number
  levels: LevelFile[]
  roots: PageRange[]
  maxPageVertices: number
  maxPageIndices: number
  maxPageClusters: number
  maxClusterVertices?: number
  bounds: Sphere
  triangles: number
}

/** What the C reader needs of a manifest: the `LegacyFormat` of wasm/legacy/records.h. */
export interface LegacyFormat {
  version: number
  /** Format 2 stores float positions, which the reader quantizes to this grid. */
  positionGrid: Grid
  recordGrid: Grid
  bounds: Sphere
  levelCount: number
  pageCount: number
  maxPageClusterCount: number
}

// wasm/legacy/records.h has the same limits.
const MAX_LEVEL_COUNT = 62
const MAX_PAGE_COUNT = 2 ** 20 - 1
const MAX_PAGE_CLUSTER_COUNT = 4096
const MAX_POSITION_BITS = 28

/** The precision of a float32, in which format 2 stores positions. */
const FLOAT_POSITION_BITS = 24
const MAX_UINT32 = 2 ** 32 - 1
const MAX_MAGNITUDE = 1e28
const MIN_GRID_STEP = 1e-28
const MIN_RADIUS = 1e-20

const UINT32 = expectInteger(0, MAX_UINT32)

/** Both bounds are exclusive. */
function expectNumberAbove(min: number): Rule {
  return {
    expected: `a number between ${min} and ${MAX_MAGNITUDE}`,
    test: (value) => typeof value === "number" && value > min && value < MAX_MAGNITUDE,
  }
}

const COORDINATE = expectNumberAbove(-MAX_MAGNITUDE)

/** Excludes every character that could leave the build directory or that has a meaning in a URL. */
const LEVEL_FILE_NAME = expectPattern(/^\w[\w.-]*\.bin$/, 'a file name that ends in ".bin", without a directory')

function checkGrid(validator: ManifestValidator, field: string, grid: Grid | undefined): void {
  validator.check(field, grid, OBJECT)
  validator.check(`${field}.origin`, grid?.origin, expectTuple(3, COORDINATE))
  validator.check(`${field}.step`, grid?.step, expectNumberAbove(MIN_GRID_STEP))
}

function checkRoots(validator: ManifestValidator, { roots, levels, pageCount }: LegacyManifest): void {
  const ids = new Set<number>()
  validator.checkList("roots", roots, pageCount, (field, root) => {
    validator.check(field, root, OBJECT)
    validator.check(`${field}.id`, root.id, UINT32)
    if (ids.has(root.id)) validator.reject(`${field}.id`, root.id, "an id that no other root has")
    ids.add(root.id)
    validator.check(`${field}.level`, root.level, expectInteger(0, levels.length - 1))
    const { byteLength } = levels[root.level] as LevelFile
    validator.check(`${field}.offset`, root.offset, expectInteger(0, byteLength))
    validator.check(`${field}.length`, root.length, expectInteger(0, byteLength - root.offset))
  })
}

/** Validates a manifest in format 2, 3 or 4. Throws a `ManifestError` that names `location`, its path or URL. */
export function validateLegacyManifest(unchecked: UncheckedLegacyManifest, location: string): LegacyManifest {
  const manifest = unchecked as LegacyManifest
  const validator = new ManifestValidator(location)
  validator.check("floatsPerVertex", manifest.floatsPerVertex, expectValue(8))
  validator.check("recordWords", manifest.recordWords, expectValue(32))
  if (manifest.format >= 3) {
    const { quantisation } = manifest
    validator.check("vertexBytes", manifest.vertexBytes, expectValue(20))
    checkGrid(validator, "quantisation", quantisation)
    validator.check("quantisation.positionBits", quantisation?.positionBits, expectInteger(1, MAX_POSITION_BITS))
  }
  if (manifest.format >= 4) {
    validator.check("wireRecordWords", manifest.wireRecordWords, expectValue(17))
    checkGrid(validator, "recordGrid", manifest.recordGrid)
  }
  validator.check("clusterCount", manifest.clusterCount, expectInteger(1, MAX_UINT32))
  validator.check("pageCount", manifest.pageCount, expectInteger(1, MAX_PAGE_COUNT))
  validator.checkList("levels", manifest.levels, MAX_LEVEL_COUNT, (field, level) => {
    validator.check(field, level, OBJECT)
    validator.check(`${field}.file`, level.file, LEVEL_FILE_NAME)
    validator.check(`${field}.byteLength`, level.byteLength, UINT32)
  })
  checkRoots(validator, manifest)
  validator.check("maxPageClusters", manifest.maxPageClusters, expectInteger(1, MAX_PAGE_CLUSTER_COUNT))
  validator.check("bounds", manifest.bounds, expectTuple(4, COORDINATE))
  validator.check("bounds[3]", manifest.bounds[3], expectNumberAbove(MIN_RADIUS))
  validator.check("triangles", manifest.triangles, SAFE_INTEGER)
  return manifest
}

/** Returns the grid for format 2. Its origin is four radii from the center, because the stored bounds are rounded. */
function createFloatPositionGrid([x, y, z, radius]: Sphere): Grid {
  const margin = 4 * radius
  return { origin: [x - margin, y - margin, z - margin], step: (2 * radius) / 2 ** FLOAT_POSITION_BITS }
}

export function getLegacyFormat(manifest: LegacyManifest): LegacyFormat {
  const { format, bounds } = manifest
  const positionGrid = (format >= 3 && manifest.quantisation) || createFloatPositionGrid(bounds)
  return {
    version: format,
    positionGrid,
    recordGrid: (format >= 4 && manifest.recordGrid) || positionGrid,
    bounds,
    levelCount: manifest.levels.length,
    pageCount: manifest.pageCount,
    maxPageClusterCount: manifest.maxPageClusters,
  }
}

/** Returns the total size of the level files. */
export function getLegacyBuildBytes({ levels }: LegacyManifest): number {
  return levels.reduce((sum, { byteLength }) => sum + byteLength, 0)
}
