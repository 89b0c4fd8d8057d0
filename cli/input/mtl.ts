// Reads a Wavefront material library, including the PBR statements that Blender and other exporters add.
import { Color } from "three/src/math/Color.js"
import type { MapName, Point } from "../../js/format/manifest.ts"
import { type ByteString, quoteBytes, toText } from "./byte-string.ts"
import type { FileFinder } from "./file-finder.ts"
import type { ImportContext } from "./import-context.ts"
import {
  createFileImageSource,
  GL,
  type MaterialDescription,
  type TextureDescription,
  type UvTransform,
} from "./material-description.ts"

interface Statement {
  /** Everything after the keyword. */
  argumentText: ByteString
  lineNumber: number
}

/** The statements of one material, by lowercase keyword. */
type Statements = Map<string, Statement>

export interface MtlDefinition {
  libraryPath: ByteString
  /** Resolves the paths of the maps. */
  fileFinder: FileFinder
  statements: Statements
  /**
   * Set if Blender wrote the library, which then holds the inputs of a Principled BSDF: colors are linear, and
   * Ns = maxExponent * (1 - roughness)².
   */
  blender?: { maxExponent: number }
}

const MAP_NAMES_BY_KEYWORD = new Map<string, MapName>([
  ["map_kd", "map"],
  ["map_ke", "emissiveMap"],
  ["map_d", "alphaMap"],
  ["map_pr", "roughnessMap"],
  ["map_pm", "metalnessMap"],
  ["norm", "normalMap"],
  ["map_kn", "normalMap"],
  ["bump", "bumpMap"],
  ["map_bump", "bumpMap"],
])

/** Without its PBR extensions, Blender writes the roughness and metalness maps under these keywords. */
const BLENDER_MAP_NAMES_BY_KEYWORD = new Map<string, MapName>([
  ...MAP_NAMES_BY_KEYWORD,
  ["map_ns", "roughnessMap"],
  ["map_refl", "metalnessMap"],
  ["refl", "metalnessMap"],
])

/** The values of `illum`. Every model from `specular` up has highlights. */
const ILLUMINATION_MODELS = { unlit: 0, specular: 2, reflective: 3, refractive: 6 }

/** Matches the comment with which Blender starts a library. Only its C++ exporter includes a version. */
const BLENDER_HEADER_PATTERN = /^(?:\xef\xbb\xbf)?# Blender (\d.*? )?MTL File/
const BLENDER_MAX_EXPONENTS = { cppExporter: 1000, pythonExporter: 900 }

/** Matches a number with a decimal point or a decimal comma. */
const DECIMAL = String.raw`[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?`
const SPACE = String.raw`[ \t]+`
const NUMERIC_OPTION = `(o|s|t|mm|bm|boost|texres)((?:${SPACE}${DECIMAL}){1,3})`
const KEYWORD_OPTION = String.raw`(blendu|blendv|cc|clamp|imfchan|type|colorspace)${SPACE}(\w+)`
/** Matches the consecutive options that precede the path in a map statement. */
const MAP_OPTION_PATTERN = new RegExp(`-(?:${NUMERIC_OPTION}|${KEYWORD_OPTION})${SPACE}`, "giy")
/** Captures the keyword and its arguments, after an optional UTF-8 byte order mark. */
const STATEMENT_PATTERN = /^(?:\xef\xbb\xbf)?[ \t]*(\w+)(?:[ \t]+(.*[^ \t]))?/

/** Removes a trailing comment and trailing white space. */
export function stripComment(text: string): string {
  return text.replace(/(^|[ \t])#.*/, "").replace(/(?<![ \t])[ \t]+$/, "")
}

/** Returns NaN for each token that is not a number. */
function parseNumbers(text: string): number[] {
  const tokens = text.trim().split(/,?[ \t]+/)
  return tokens.map((token) => (token ? Number(token.replace(",", ".")) : Number.NaN))
}

function detectBlender(text: ByteString): MtlDefinition["blender"] {
  const [header, version] = BLENDER_HEADER_PATTERN.exec(text) ?? []
  if (!header) return undefined
  return { maxExponent: version ? BLENDER_MAX_EXPONENTS.cppExporter : BLENDER_MAX_EXPONENTS.pythonExporter }
}

/** Returns the definition of each material in `text`, by its name. */
export function parseMtl(
  text: ByteString,
  libraryPath: ByteString,
  fileFinder: FileFinder,
): Map<ByteString, MtlDefinition> {
  const materials = new Map<ByteString, MtlDefinition>()
  const blender = detectBlender(text)
  let statements: Statements = new Map()
  for (const [lineIndex, line] of text.split(/\r\n?|\n/).entries()) {
    const [, token = "", argumentText = ""] = STATEMENT_PATTERN.exec(line) ?? []
    const keyword = token.toLowerCase()
    if (keyword === "newmtl") {
      statements = new Map()
      materials.set(argumentText, { libraryPath, fileFinder, statements, blender })
    } else if (stripComment(argumentText)) {
      statements.set(keyword, { argumentText, lineNumber: lineIndex + 1 })
    }
  }
  return materials
}

/** Scales and offsets UVs, and then flips v, which in OBJ and PLY increases from the bottom of the image. */
export function createFlippedUvTransform(scale: number[], offset: number[]): UvTransform {
  const [scaleU = 1, scaleV = 1] = scale
  const [offsetU = 0, offsetV = 0] = offset
  return [scaleU, 0, offsetU, 0, -scaleV, 1 - offsetV]
}

function readMapStatement(argumentText: ByteString, { libraryPath, fileFinder }: MtlDefinition) {
  const options = new Map<string, string>()
  let pathOffset = 0
  for (const [option, numericName, numbers, keywordName, keyword] of argumentText.matchAll(MAP_OPTION_PATTERN)) {
    options.set((numericName ?? keywordName).toLowerCase(), numbers ?? keyword)
    pathOffset += option.length
  }
  function getNumbers(name: string): number[] {
    const text = options.get(name)
    return text === undefined ? [] : parseNumbers(text)
  }

  const path = argumentText.slice(pathOffset)
  const wrapMode = options.get("clamp")?.toLowerCase() === "on" ? GL.CLAMP_TO_EDGE : undefined
  const texture: TextureDescription = {
    image: createFileImageSource([path, stripComment(path)], libraryPath, fileFinder),
    transform: createFlippedUvTransform(getNumbers("s"), getNumbers("o")),
    wrapS: wrapMode,
    wrapT: wrapMode,
  }
  return { texture, bumpMultiplier: getNumbers("bm")[0] }
}

function readMaps(definition: MtlDefinition, context: ImportContext): MaterialDescription {
  const { statements, blender } = definition
  const maps: MaterialDescription = {}
  for (const [keyword, { argumentText }] of statements) {
    const mapName = (blender ? BLENDER_MAP_NAMES_BY_KEYWORD : MAP_NAMES_BY_KEYWORD).get(keyword)
    if (mapName) {
      const { texture, bumpMultiplier } = readMapStatement(argumentText, definition)
      maps[mapName] = texture
      if (mapName === "normalMap") maps.normalScale = bumpMultiplier
      if (mapName === "bumpMap") maps.bumpScale = bumpMultiplier
    } else if (/^(map_|disp$|decal$|refl$)/.test(keyword)) {
      context.ignoredFeatures.add(`MTL's ${keyword}`)
    }
  }
  return maps
}

/** Returns the arguments of the statement `keyword`, or an empty array if the material has none. */
function readNumbers({ libraryPath, statements }: MtlDefinition, keyword: string): number[] {
  const statement = statements.get(keyword)
  if (!statement) return []
  const numbers = parseNumbers(stripComment(statement.argumentText).replace(/^-halo/, ""))
  if (numbers.every(Number.isFinite)) return numbers
  throw new Error(
    `${toText(libraryPath)}, line ${statement.lineNumber}: expected numbers after "${keyword}", got ${quoteBytes(statement.argumentText)}. Correct or remove the line`,
  )
}

/** Returns a linear color. A missing component repeats the previous one. */
function readColor(definition: MtlDefinition, keyword: string): Point | undefined {
  const [red, green = red, blue = green] = readNumbers(definition, keyword)
  if (red === undefined) return undefined
  if (definition.blender) return [red, green, blue]
  return new Color(red, green, blue).convertSRGBToLinear().toArray() as Point
}

/**
 * Converts the Phong exponent `Ns` as roughness = (2 / (Ns + 2))^(1/4), or by the inverse of Blender's formula.
 * Without highlights, the roughness is 1.
 */
function readPhongRoughness(definition: MtlDefinition, illuminationModel: number): number {
  if (illuminationModel < ILLUMINATION_MODELS.specular) return 1
  if (!readNumbers(definition, "ks").some((component) => component > 0)) return 1
  const exponent = Math.max(readNumbers(definition, "ns")[0] ?? 0, 0)
  if (definition.blender) return Math.max(1 - Math.sqrt(exponent / definition.blender.maxExponent), 0)
  return (2 / (exponent + 2)) ** 0.25
}

/** Blender marks a metallic material with a ray-traced illumination model, and writes its metalness as `Ka`. */
function readBlenderMetalness(definition: MtlDefinition, illuminationModel: number): number | undefined {
  const { reflective, refractive } = ILLUMINATION_MODELS
  const isMetallic = definition.blender && [reflective, refractive].includes(illuminationModel)
  return isMetallic ? readNumbers(definition, "ka")[0] : undefined
}

export function readMtlMaterial(definition: MtlDefinition, context: ImportContext): MaterialDescription {
  const readNumber = (keyword: string): number | undefined => readNumbers(definition, keyword)[0]
  const maps = readMaps(definition, context)
  // Exporters disagree on the direction of `d` and `Tr`, but none intends an invisible surface, so 0 counts as opaque.
  const opacity = readNumber("d") ?? 1 - (readNumber("tr") ?? 0)
  const isBlended = opacity > 0 && opacity < 1
  const illuminationModel = readNumber("illum") ?? ILLUMINATION_MODELS.specular
  const phongRoughness = readPhongRoughness(definition, illuminationModel)
  // The color map's own alpha already applies, so the same image is not used again as an alpha map.
  const isAlphaMapRedundant = maps.alphaMap?.image.name === maps.map?.image.name
  // A map replaces its factor, which exporters leave at an arbitrary value: 0 from Maya, 0.8 from Blender.
  return {
    ...maps,
    unlit: illuminationModel === ILLUMINATION_MODELS.unlit,
    color: maps.map ? undefined : readColor(definition, "kd"),
    emissive: maps.emissiveMap ? [1, 1, 1] : readColor(definition, "ke"),
    roughness: maps.roughnessMap ? 1 : (readNumber("pr") ?? phongRoughness),
    metalness: maps.metalnessMap ? 1 : (readNumber("pm") ?? readBlenderMetalness(definition, illuminationModel)),
    transparent: isBlended,
    opacity: isBlended ? opacity : 1,
    alphaTest: maps.alphaMap && !isBlended ? 0.5 : 0,
    alphaMap: isAlphaMapRedundant ? undefined : maps.alphaMap,
  }
}
