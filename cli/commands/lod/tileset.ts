// Creates the 3D Tiles 1.1 tileset that refers to the levels, and identifies an earlier one and its files.
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { Box3 } from "three/src/math/Box3.js"
import { Vector3 } from "three/src/math/Vector3.js"
import type { OutputKind } from "../../support/output-directory.ts"
import type { TileSummary } from "./summary.ts"

/** A tile of the 3D Tiles specification. Each level of an input is one, whose child is the next finer level. */
interface TilesetNode {
  boundingVolume: { box: number[] }
  geometricError: number
  refine: "REPLACE"
  content?: { uri: string }
  children?: TilesetNode[]
}

interface Tileset {
  asset: { version: string; extras: { generator: string } }
  geometricError: number
  root: TilesetNode
}

const GENERATOR = "theia lod"
const TILESET_NAME = "tileset.json"
/** A bounding box is padded by this fraction of its half diagonal, because some readers divide by each half size. */
const BOX_PADDING_FRACTION = 1e-3

function listContentFiles({ content, children = [] }: TilesetNode): string[] {
  const ownFiles = content ? [decodeURIComponent(content.uri)] : []
  return [...ownFiles, ...children.flatMap(listContentFiles)]
}

function readTileset(path: string): Tileset {
  return JSON.parse(readFileSync(path, "utf8"))
}

/** Users name their own levels as this command does, so only the tileset identifies the command's files. */
export const LOD_OUTPUT: OutputKind = {
  indexName: TILESET_NAME,
  isOwnIndex: (path) => readTileset(path).asset.extras.generator === GENERATOR,
  listIndexedFiles: (directory) => listContentFiles(readTileset(join(directory, TILESET_NAME)).root),
}

function getTileBox({ bounds }: TileSummary): Box3 {
  return new Box3(new Vector3(...bounds.min), new Vector3(...bounds.max))
}

/** A tileset has z up, and its readers rotate glTF content from y up, so the box is rotated in the same way. */
function createBoundingVolume(box: Box3): TilesetNode["boundingVolume"] {
  const center = box.getCenter(new Vector3())
  const halfSize = box.getSize(new Vector3()).divideScalar(2)
  halfSize.addScalar(halfSize.length() * BOX_PADDING_FRACTION)
  return { box: [center.x, -center.z, center.y, halfSize.x, 0, 0, 0, halfSize.z, 0, 0, 0, halfSize.y] }
}

/** Returns the node of `level`, with the finer levels nested in it. */
function createLevelNode(tile: TileSummary, level: number): TilesetNode {
  const { file, geometricError } = tile.levels[level]
  return {
    boundingVolume: createBoundingVolume(getTileBox(tile)),
    geometricError,
    refine: "REPLACE",
    content: { uri: encodeURIComponent(file) },
    children: level > 0 ? [createLevelNode(tile, level - 1)] : undefined,
  }
}

export function createTileset(tiles: TileSummary[]): Tileset {
  const modelBox = tiles.reduce((box, tile) => box.union(getTileBox(tile)), new Box3())
  // This is the error of drawing nothing, which is on the order of the model's size.
  const geometricError = 2 * modelBox.getSize(new Vector3()).length()
  const children = tiles.map((tile) => createLevelNode(tile, tile.levels.length - 1))
  const root: TilesetNode =
    tiles.length === 1
      ? children[0]
      : { boundingVolume: createBoundingVolume(modelBox), geometricError, refine: "REPLACE", children }
  return { asset: { version: "1.1", extras: { generator: GENERATOR } }, geometricError, root }
}
