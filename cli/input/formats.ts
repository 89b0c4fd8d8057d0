// The table of input formats, from which detection, error messages and help texts are all derived.
import { statSync } from "node:fs"
import { extname } from "node:path"
import { formatAlternatives } from "../support/text-format.ts"

export interface InputFormat {
  /** The name to show to the user. */
  label: string
  /** The file name extension, in lower case and without the dot. */
  extension: string
  /**
   * "gltf": input/gltf/ parses the file. "native": the native tool does, and knows the format by its extension.
   * "blender": only `theia normalise` reads it, with an importer that commands/normalise/python/importers.py lists.
   */
  reader: "gltf" | "native" | "blender"
  /** The file's material names refer to MTL libraries. In other "native" formats they are paths of color maps. */
  usesMtl?: boolean
}

export interface InputFile {
  path: string
  format: InputFormat
}

const GLB: InputFormat = { label: "GLB", extension: "glb", reader: "gltf" }

const INPUT_FORMATS: InputFormat[] = [
  { label: "glTF", extension: "gltf", reader: "gltf" },
  GLB,
  { label: "PLY", extension: "ply", reader: "native" },
  { label: "OBJ", extension: "obj", reader: "native", usesMtl: true },
  { label: "STL", extension: "stl", reader: "native" },
  { label: "FBX", extension: "fbx", reader: "blender" },
  { label: "COLLADA", extension: "dae", reader: "blender" },
  { label: "Blender", extension: "blend", reader: "blender" },
]

function listFormats(...readers: InputFormat["reader"][]): InputFormat[] {
  return INPUT_FORMATS.filter(({ reader }) => readers.includes(reader))
}

/** Returns a list such as "PLY, OBJ or STL" of the formats that have one of `readers`. */
export function describeFormats(...readers: InputFormat["reader"][]): string {
  return formatAlternatives(listFormats(...readers).map(({ label }) => label))
}

/** Returns a list such as ".ply, .obj or .stl" of the formats that have one of `readers`. */
export function describeExtensions(...readers: InputFormat["reader"][]): string {
  return formatAlternatives(listFormats(...readers).map(({ extension }) => `.${extension}`))
}

/** Throws unless `path` is a regular file that is not empty. */
export function checkInputFile(path: string): void {
  const status = statSync(path, { throwIfNoEntry: false })
  if (!status) throw new Error(`${path}: no such file`)
  if (!status.isFile()) throw new Error(`${path}: not a file. The input files come first, and the output last`)
  if (status.size === 0) throw new Error(`${path}: the file is empty. Export it again`)
}

/** Selects the format by extension. An unknown one is left to the glTF reader, which detects a GLB by its header. */
export function detectFormat(path: string): InputFile {
  checkInputFile(path)
  const extension = extname(path).slice(1).toLowerCase()
  const format = INPUT_FORMATS.find((candidate) => candidate.extension === extension) ?? GLB
  if (format.reader === "blender")
    throw new Error(
      `${path}: ${format.label} files must be converted with Blender first: run "theia normalise IN OUT.glb", and build OUT.glb`,
    )
  return { path, format }
}
