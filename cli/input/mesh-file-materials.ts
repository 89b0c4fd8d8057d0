// Describes the materials of a file that the native tool has parsed, from the names that it found there.
import { readFileSync } from "node:fs"
import { basename } from "node:path"
import type { OpenedInput } from "../native/protocol.ts"
import { formatError } from "../support/errors.ts"
import { type ByteString, quoteBytes, toBuffer, toByteString, toText } from "./byte-string.ts"
import { isInSubdirectory, printSubstitution } from "./file-finder.ts"
import type { InputFile } from "./formats.ts"
import type { ImportContext } from "./import-context.ts"
import { createFileImageSource, type MaterialDescription } from "./material-description.ts"
import { createFlippedUvTransform, type MtlDefinition, parseMtl, readMtlMaterial, stripComment } from "./mtl.ts"

/** An `mtllib` statement names several libraries, or one whose name may contain spaces. */
export function findMtlLibraries(path: string, statements: ByteString[], context: ImportContext): ByteString[] {
  const fileFinder = context.getFileFinder(path)
  const objPath = toByteString(path)
  const names = statements
    .flatMap((statement) => statement.split(/(?<=\.mtl"?)[ \t]+/i))
    .filter((name) => !name.startsWith("#"))
  function findLibrary(name: ByteString): ByteString | undefined {
    const libraryPath = fileFinder.find([name, stripComment(name)], objPath)
    if (libraryPath || names.length > 1 || isInSubdirectory(stripComment(name))) return libraryPath
    // An OBJ file and its library are often renamed together without updating the statement.
    const renamedPath = fileFinder.find([basename(objPath).replace(/obj$/i, "mtl")], objPath)
    if (renamedPath) printSubstitution(objPath, name, renamedPath)
    return renamedPath
  }

  const libraryPaths: ByteString[] = []
  for (const name of new Set(names)) {
    try {
      const libraryPath = findLibrary(name)
      if (libraryPath) libraryPaths.push(libraryPath)
      else context.ignoredFeatures.add(`the materials in ${quoteBytes(name)}, which is missing`)
    } catch (error) {
      throw new Error(`${path}: the material library ${formatError(error)}`, { cause: error })
    }
  }
  return libraryPaths
}

/** Returns the material of an OBJ file without `usemtl`, which is defined if its libraries contain exactly one. */
function readImplicitMaterial(
  definitionsByName: Map<ByteString, MtlDefinition>,
  input: OpenedInput,
  context: ImportContext,
): MaterialDescription | undefined {
  if (definitionsByName.size === 0) return undefined
  if (definitionsByName.size > 1) {
    context.ignoredFeatures.add(`${definitionsByName.size} materials, because no usemtl statement selects one`)
    return undefined
  }
  const [[name, definition]] = definitionsByName
  const material = readMtlMaterial(definition, context)
  if (!material.map || input.hasUvs) return { name: toText(name), ...material }
  context.ignoredFeatures.add(`the material ${quoteBytes(name)}, whose texture requires UVs`)
  return undefined
}

function readMtlMaterials(path: string, input: OpenedInput, context: ImportContext) {
  const libraryPaths = findMtlLibraries(path, input.materialLibraries, context)
  const fileFinder = context.getFileFinder(path)
  const foldName = (name: ByteString) => toText(stripComment(name)).toLowerCase()
  const definitionsByName = new Map<ByteString, MtlDefinition>()
  const definitionsByFoldedName = new Map<string, MtlDefinition>()
  for (const libraryPath of libraryPaths) {
    for (const [name, definition] of parseMtl(readFileSync(toBuffer(libraryPath), "latin1"), libraryPath, fileFinder)) {
      definitionsByName.getOrInsert(name, definition)
      definitionsByFoldedName.getOrInsert(foldName(name), definition)
    }
  }

  if (!input.hasMaterialStatements) return [readImplicitMaterial(definitionsByName, input, context)]
  return input.materialNames.map((name): MaterialDescription | undefined => {
    const definition = definitionsByName.get(name) ?? definitionsByFoldedName.get(foldName(name))
    if (definition) return { name: toText(name), ...readMtlMaterial(definition, context) }
    if (name && libraryPaths.length > 0)
      context.ignoredFeatures.add(`the material ${quoteBytes(name)}, which no library defines`)
    return undefined
  })
}

/** Describes the material for PLY's `TextureFile` comment. */
function createTextureFileMaterial(path: string, textureFile: ByteString, context: ImportContext): MaterialDescription {
  // MeshLab writes "<this>" for the mesh file's own name.
  const reference = textureFile.replace("<this>", () => toByteString(basename(path).replace(/\.ply$/i, "")))
  const image = createFileImageSource([reference], toByteString(path), context.getFileFinder(path))
  return { map: { image, transform: createFlippedUvTransform([], []) } }
}

/** Returns a description for each of the input's material names, or undefined for the default material. */
export function readMeshFileMaterials(
  { path, format }: InputFile,
  input: OpenedInput,
  context: ImportContext,
): (MaterialDescription | undefined)[] {
  const materials = format.usesMtl
    ? readMtlMaterials(path, input, context)
    : input.materialNames.map((name) => (name ? createTextureFileMaterial(path, name, context) : undefined))
  // Vertex colors replace `Kd` as a map does, because exporters leave it at an arbitrary gray.
  for (const materialIndex of input.vertexColoredMaterials) {
    const material = materials[materialIndex]
    if (material) material.color = undefined
  }
  if (!input.hasColors || context.options.textures === false) return materials
  // Scanners write the same colors to the vertices and to the map, and their product would be far too dark.
  for (const material of materials) {
    if (!material?.map) continue
    material.vertexColors = false
    context.ignoredFeatures.add("vertex colors under a texture")
  }
  return materials
}
