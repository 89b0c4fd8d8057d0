// Determines which kinds of culling and which simplifications a material permits.
import {
  BackSide,
  FrontSide,
  LessDepth,
  LessEqualDepth,
  Material,
  type MeshPhysicalMaterial,
  NoBlending,
  NormalBlending,
  type ShaderMaterial,
} from "three"
import { ALL_MATERIAL_FLAGS, MATERIAL_NO_UVS, MATERIAL_OPAQUE, MATERIAL_SINGLE_SIDED } from "../bindings/layout.ts"
import type { PassState } from "./pass-state.ts"
import { analyzeShaderPatch, readsUvAttribute } from "./three-internals.ts"

/** Matches the names of the maps that are sampled with UVs. */
const UV_MAP_NAME = /^(?!env|gradient).*map$/i

/** The nodes of a material that may move vertices. */
const DISPLACEMENT_NODES = ["positionNode", "vertexNode", "geometryNode"]
/** The nodes of a material that may discard fragments, change their depth, or show what is behind them. */
const NON_OPAQUE_NODES = ["maskNode", "alphaTestNode", "fragmentNode", "depthNode", "transmissionNode", "backdropNode"]

const vertexShaderAnalyses = new WeakMap<ShaderMaterial, { source: string; readsUvs: boolean }>()
const uvMapNames = new WeakMap<Material, (keyof Material)[]>()
const patchFlags = new WeakMap<Material["onBeforeCompile"], number>()

function findUvMapNames(material: Material): (keyof Material)[] {
  const names = Object.keys(material).filter((name) => UV_MAP_NAME.test(name)) as (keyof Material)[]
  uvMapNames.set(material, names)
  return names
}

function hasUvMap(material: Material): boolean {
  const names = uvMapNames.get(material) ?? findUvMapNames(material)
  for (let i = 0; i < names.length; i++) if (material[names[i]]) return true
  return false
}

/** Returns the flags that an `onBeforeCompile` callback permits. */
function getPatchFlags(patch: Material["onBeforeCompile"]): number {
  let flags = patchFlags.get(patch)
  if (flags !== undefined) return flags
  const { movesVertices, changesCoverage, readsUvs } = analyzeShaderPatch(patch)
  flags = ALL_MATERIAL_FLAGS
  if (movesVertices) flags &= MATERIAL_NO_UVS
  if (changesCoverage) flags &= ~MATERIAL_OPAQUE
  if (readsUvs) flags &= ~MATERIAL_NO_UVS
  patchFlags.set(patch, flags)
  return flags
}

/** Only the vertex shader can read an attribute. An `onBeforeCompile` callback may replace that shader with any text. */
function shaderMaterialReadsUvs(material: ShaderMaterial): boolean {
  const { vertexShader, defines } = material
  if (material.onBeforeCompile !== Material.prototype.onBeforeCompile) return true
  for (const name in defines) if (typeof defines[name] === "string" && /\buv\b/.test(defines[name])) return true
  let analysis = vertexShaderAnalyses.get(material)
  if (analysis?.source !== vertexShader) {
    analysis = { source: vertexShader, readsUvs: readsUvAttribute(vertexShader) }
    vertexShaderAnalyses.set(material, analysis)
  }
  return analysis.readsUvs
}

/** Returns the flags that a material's nodes permit. `WebGPURenderer` also applies nodes that a classic material has. */
function getNodeFlags(material: Material): number {
  const fields = material as unknown as Record<string, unknown>
  for (let i = 0; i < DISPLACEMENT_NODES.length; i++) if (fields[DISPLACEMENT_NODES[i]]) return 0
  // Any node may read UVs.
  const flags = fields.isNodeMaterial ? ALL_MATERIAL_FLAGS & ~MATERIAL_NO_UVS : ALL_MATERIAL_FLAGS
  for (let i = 0; i < NON_OPAQUE_NODES.length; i++) if (fields[NON_OPAQUE_NODES[i]]) return flags & ~MATERIAL_OPAQUE
  return flags
}

function isOpaque(material: MeshPhysicalMaterial, pass: PassState): boolean {
  const { blending, depthFunc } = material
  const isBlended =
    material.transparent || material.transmission || (blending !== NormalBlending && blending !== NoBlending)
  const hasCutouts = material.alphaTest > 0 || material.alphaHash || material.alphaToCoverage || material.stencilWrite
  const isClipped = material.clippingPlanes?.length || pass.hasClippingPlanes
  const hasStandardDepthTest =
    material.depthWrite && material.depthTest && (depthFunc === LessEqualDepth || depthFunc === LessDepth)
  return !isBlended && !hasCutouts && !isClipped && hasStandardDepthTest && material.side !== BackSide
}

/** Returns the `MATERIAL_` flags for the current pass. A missing or invisible material lacks only `MATERIAL_OPAQUE`. */
export function getMaterialFlags(anyMaterial: Material | undefined, pass: PassState): number {
  if (!anyMaterial?.visible) return ALL_MATERIAL_FLAGS & ~MATERIAL_OPAQUE
  const shaderMaterial = anyMaterial as ShaderMaterial
  if (shaderMaterial.isShaderMaterial) return shaderMaterialReadsUvs(shaderMaterial) ? 0 : MATERIAL_NO_UVS
  const material = anyMaterial as MeshPhysicalMaterial
  if (material.displacementMap) return 0
  let flags = getPatchFlags(material.onBeforeCompile) & getNodeFlags(material) & pass.materialFlagMask
  if (hasUvMap(material)) flags &= ~MATERIAL_NO_UVS
  if (material.wireframe || material.side !== FrontSide) flags &= ~MATERIAL_SINGLE_SIDED
  if (material.wireframe || !isOpaque(material, pass)) flags &= ~MATERIAL_OPAQUE
  return flags
}
