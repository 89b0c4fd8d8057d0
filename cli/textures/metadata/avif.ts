// Removes the metadata of an AVIF file, by writing a new container around the coded data of its primary image.
//
// The "meta" box lists items (ISO/IEC 23008-12). An item is an image, a tile of one, an alpha plane, a thumbnail, or
// an EXIF or XMP block. Items have data ("iloc"), references to each other ("iref") and properties ("iprp").
import {
  BOX_HEADER_BYTES,
  type Box,
  encodeBox,
  encodeFullBox,
  encodeInteger,
  FieldReader,
  getBox,
  readBoxes,
} from "./boxes.ts"

interface Reference {
  type: string
  fromId: number
  toIds: number[]
}

interface Association {
  property: Box
  isEssential: boolean
}

interface Item {
  id: number
  infoBox: Box
  extents: Buffer[]
  associations: Association[]
}

const RETAINED_FILE_BOXES = new Set(["ftyp", "meta", "mdat"])
const RETAINED_META_BOXES = new Set(["hdlr", "dinf", "pitm", "iloc", "iinf", "iref", "iprp", "idat"])
/** The properties that describe the coding, the geometry or the color of an image. */
const RETAINED_PROPERTIES = new Set(
  "av1C ispe pixi pasp colr auxC clap irot imir clli mdcv cclv amve a1op a1lx lsel".split(" "),
)
const ALPHA_TYPE_PATTERN = /auxiliary:alpha|auxid:1/
/** The construction method of an item whose offsets are relative to the "idat" box instead of the file. */
const IDAT_CONSTRUCTION_METHOD = 1
/** The flag of an "ipma" box whose associations take two bytes instead of one. */
const WIDE_ASSOCIATIONS_FLAG = 1
const VERSION_AND_FLAGS_BYTES = 4

export function isAvif(bytes: Buffer): boolean {
  return bytes.toString("latin1", 4, BOX_HEADER_BYTES) === "ftyp"
}

/** Item ids take two bytes up to some version of each box, and four from `firstWideVersion` on. */
function getIdBytes(version: number, firstWideVersion: number): number {
  return version < firstWideVersion ? 2 : 4
}

function readLeadingId(box: Box, firstWideVersion: number): number {
  const reader = new FieldReader(box.payload)
  return reader.readInteger(getIdBytes(reader.readVersion().version, firstWideVersion))
}

function readExtents(file: Buffer, metaBoxes: Box[]): Map<number, Buffer[]> {
  const reader = new FieldReader(getBox(metaBoxes, "iloc").payload)
  const { version } = reader.readVersion()
  const [offsetBytes, lengthBytes, baseOffsetBytes, indexBytes] = [...reader.readBytes(2)].flatMap((byte) => [
    byte >> 4,
    byte & 15,
  ])
  const idBytes = getIdBytes(version, 2)
  const entries = reader.readList(idBytes, (): [number, Buffer[]] => {
    const id = reader.readInteger(idBytes)
    const constructionMethod = version > 0 ? reader.readInteger(2) & 15 : 0
    const source = constructionMethod === IDAT_CONSTRUCTION_METHOD ? getBox(metaBoxes, "idat").payload : file
    // The data reference index is unused: decoders read only from the file itself.
    reader.readBytes(2)
    const baseOffset = reader.readInteger(baseOffsetBytes)
    const extents = reader.readList(2, () => {
      if (version > 0) reader.readBytes(indexBytes)
      const start = baseOffset + reader.readInteger(offsetBytes)
      return source.subarray(start, start + (reader.readInteger(lengthBytes) || source.length))
    })
    return [id, extents]
  })
  return new Map(entries)
}

function readAssociations(propertyBoxes: Box[], properties: Box[]): Map<number, Association[]> {
  const entries = propertyBoxes
    .filter(({ type }) => type === "ipma")
    .flatMap(({ payload }) => {
      const reader = new FieldReader(payload)
      const { version, flags } = reader.readVersion()
      const associationBytes = flags & WIDE_ASSOCIATIONS_FLAG ? 2 : 1
      // The top bit marks an essential property. The others are its index from 1, or 0 for none.
      const essentialBit = 1 << (8 * associationBytes - 1)
      return reader.readList(4, (): [number, Association[]] => {
        const id = reader.readInteger(getIdBytes(version, 1))
        const associations = reader
          .readList(1, () => reader.readInteger(associationBytes))
          .map((value) => ({ property: properties[(value % essentialBit) - 1], isEssential: value >= essentialBit }))
        return [id, associations.filter(({ property }) => property)]
      })
    })
  return new Map(entries)
}

function readItems(file: Buffer, metaBoxes: Box[], associationsById: Map<number, Association[]>): Item[] {
  const extentsById = readExtents(file, metaBoxes)
  const reader = new FieldReader(getBox(metaBoxes, "iinf").payload)
  // The item count, which the boxes imply, is as wide as an id.
  reader.readBytes(getIdBytes(reader.readVersion().version, 1))
  return readBoxes(reader.readBytes()).map((infoBox) => {
    const id = readLeadingId(infoBox, 3)
    return { id, infoBox, extents: extentsById.get(id) ?? [], associations: associationsById.get(id) ?? [] }
  })
}

function readReferences(metaBoxes: Box[]): Reference[] {
  const box = metaBoxes.find(({ type }) => type === "iref")
  if (!box) return []
  const boxReader = new FieldReader(box.payload)
  const idBytes = getIdBytes(boxReader.readVersion().version, 1)
  return readBoxes(boxReader.readBytes()).map(({ type, payload }) => {
    const reader = new FieldReader(payload)
    return { type, fromId: reader.readInteger(idBytes), toIds: reader.readList(2, () => reader.readInteger(idBytes)) }
  })
}

function isAlphaPlane({ associations }: Item): boolean {
  return associations.some(({ property }) => property.type === "auxC" && ALPHA_TYPE_PATTERN.test(`${property.payload}`))
}

/** Returns the ids of the primary image, of its alpha plane, and of the images that those are derived from. */
function findDisplayedIds(primaryId: number, items: Item[], references: Reference[]): Set<number> {
  const alphaIds = new Set(items.filter(isAlphaPlane).map(({ id }) => id))
  const dependencies = new Map<number, number[]>()
  for (const { type, fromId, toIds } of references) {
    if (type === "dimg") dependencies.getOrInsert(fromId, []).push(...toIds)
    if (type === "auxl" && alphaIds.has(fromId)) for (const id of toIds) dependencies.getOrInsert(id, []).push(fromId)
  }
  const displayedIds = new Set([primaryId])
  // The iteration also visits the ids that it adds.
  for (const id of displayedIds) for (const dependency of dependencies.get(id) ?? []) displayedIds.add(dependency)
  return displayedIds
}

function sumLengths(buffers: Buffer[]): number {
  return buffers.reduce((sum, { length }) => sum + length, 0)
}

/** Gives each item one extent. The items' data is consecutive from `dataOffset` in the file. */
function encodeLocations(items: Item[], dataOffset: number): Buffer {
  // Offsets and lengths take four bytes, and there is no base offset.
  const parts = [Buffer.of(0x44, 0), encodeInteger(items.length, 2)]
  let offset = dataOffset
  for (const { id, extents } of items) {
    const length = sumLengths(extents)
    const dataReferenceAndExtentCount = [encodeInteger(0, 2), encodeInteger(1, 2)]
    parts.push(encodeInteger(id, 2), ...dataReferenceAndExtentCount, encodeInteger(offset, 4), encodeInteger(length, 4))
    offset += length
  }
  return encodeFullBox("iloc", parts)
}

function encodeReferences(references: Reference[]): Buffer[] {
  const boxes = references.map(({ type, fromId, toIds }) =>
    encodeBox(
      type,
      [fromId, toIds.length, ...toIds].map((value) => encodeInteger(value, 2)),
    ),
  )
  return boxes.length > 0 ? [encodeFullBox("iref", boxes)] : []
}

function encodeProperties(items: Item[]): Buffer {
  const essentialBit = 0x8000
  const indices = new Map<Buffer, number>()
  const entries = items.flatMap(({ id, associations }) => {
    const values = associations
      .filter(({ property }) => RETAINED_PROPERTIES.has(property.type))
      .map(({ property, isEssential }) => {
        const index = indices.getOrInsert(property.bytes, indices.size + 1)
        return encodeInteger(isEssential ? index | essentialBit : index, 2)
      })
    return [encodeInteger(id, 2), encodeInteger(values.length, 1), ...values]
  })
  return encodeBox("iprp", [
    encodeBox("ipco", [...indices.keys()]),
    encodeFullBox("ipma", [encodeInteger(items.length, 4), ...entries], { flags: WIDE_ASSOCIATIONS_FLAG }),
  ])
}

function encodeFile(primaryId: number, items: Item[], references: Reference[]): Buffer {
  // The major brand, a minor version of zero, and the compatible brands of a still image.
  const fileType = encodeBox("ftyp", [Buffer.from("avif\0\0\0\0avifmif1miaf")])
  const encodeMeta = (dataOffset: number) =>
    encodeFullBox("meta", [
      // The handler type is between reserved fields, and an empty name follows.
      encodeFullBox("hdlr", [Buffer.alloc(4), Buffer.from("pict"), Buffer.alloc(13)]),
      encodeFullBox("pitm", [encodeInteger(primaryId, 2)]),
      encodeLocations(items, dataOffset),
      encodeFullBox("iinf", [encodeInteger(items.length, 2), ...items.map(({ infoBox }) => infoBox.bytes)]),
      ...encodeReferences(references),
      encodeProperties(items.toSorted((a, b) => a.id - b.id)),
    ])
  const dataOffset = fileType.length + encodeMeta(0).length + BOX_HEADER_BYTES
  const data = items.flatMap(({ extents }) => extents)
  return Buffer.concat([fileType, encodeMeta(dataOffset), encodeBox("mdat", data)])
}

/** Of an image sequence, only the primary image remains. Throws if the container is malformed. */
export function stripAvif(bytes: Buffer): Buffer {
  const fileBoxes = readBoxes(bytes)
  const metaBoxes = readBoxes(getBox(fileBoxes, "meta").payload.subarray(VERSION_AND_FLAGS_BYTES))
  const propertyBoxes = readBoxes(getBox(metaBoxes, "iprp").payload)
  const properties = readBoxes(getBox(propertyBoxes, "ipco").payload)
  const items = readItems(bytes, metaBoxes, readAssociations(propertyBoxes, properties))
  const references = readReferences(metaBoxes)
  const primaryId = readLeadingId(getBox(metaBoxes, "pitm"), 1)
  const displayedIds = findDisplayedIds(primaryId, items, references)

  const dataBoxes = [...fileBoxes, ...metaBoxes].filter(({ type }) => type === "mdat" || type === "idat")
  const hasUnreferencedBytes =
    sumLengths(fileBoxes.map((box) => box.bytes)) < bytes.length ||
    sumLengths(items.flatMap(({ extents }) => extents)) < sumLengths(dataBoxes.map(({ payload }) => payload))
  const hasMetadata =
    hasUnreferencedBytes ||
    items.some(({ id }) => !displayedIds.has(id)) ||
    fileBoxes.some(({ type }) => !RETAINED_FILE_BOXES.has(type)) ||
    metaBoxes.some(({ type }) => !RETAINED_META_BOXES.has(type)) ||
    properties.some(({ type }) => !RETAINED_PROPERTIES.has(type))
  if (!hasMetadata) return bytes

  const displayedReferences = references
    .map((reference) => ({ ...reference, toIds: reference.toIds.filter((id) => displayedIds.has(id)) }))
    .filter(({ fromId, toIds }) => displayedIds.has(fromId) && toIds.length > 0)
  const displayedItems = items.filter(({ id }) => displayedIds.has(id))
  return encodeFile(primaryId, displayedItems, displayedReferences)
}
