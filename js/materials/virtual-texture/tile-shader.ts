// Patches the GLSL of three.js's built-in materials to sample the color map from the virtual texture.
// js/webgpu has the same lookup as a node graph.
import type { IUniform, Material } from "three"
import {
  MAPS_PER_ROW,
  SLOT_TABLE_WIDTH,
  SQUARED_FOOTPRINT_SCALE,
  STORED_TILE_SIZE,
  TEXELS_PER_MAP,
  TILE_SIZE,
} from "../../format/tile-layout.ts"
import { installShaderPatch, observeMaterialClones, type ShaderPatch } from "../three-internals.ts"
import { type LookupTables, MAX_LEVEL_COUNT } from "./tile-tables.ts"

/**
 * - `theiaTexel`: the position in the image, in texels of level 0. Its derivatives select the mip level
 * - `theiaCentroidTexel`: the same position at the centroid, which is the one that is sampled
 * - `theiaImageRect`: the image's left, top, width and height in the virtual texture. The width is 0 without an image
 * - `theiaImageInfo`: the image's coarsest level, and its mean color as 0xRRGGBB
 */
function declareVaryings(direction: "in" | "out"): string {
  return /* glsl */ `
${direction} highp vec2 theiaTexel;
centroid ${direction} highp vec2 theiaCentroidTexel;
flat ${direction} highp vec4 theiaImageRect;
flat ${direction} highp vec2 theiaImageInfo;
`
}

const VERTEX_DECLARATIONS = /* glsl */ `
#if !defined(USE_COLOR) && !defined(USE_COLOR_ALPHA)
attribute vec4 color;
#endif
uniform highp sampler2D theiaMaps;
${declareVaryings("out")}`

// Reads the material's `TileMap`, which is constant across a triangle. The core stores 65535 minus the material index
// in the alpha of the vertex color.
const VERTEX_BODY = /* glsl */ `
{
  int materialIndex = int((1.0 - color.a) * 65535.0 + 0.5);
  ivec2 mapTexel = ivec2(materialIndex % ${MAPS_PER_ROW} * ${TEXELS_PER_MAP}, materialIndex / ${MAPS_PER_ROW});
  highp vec4 uvToX = texelFetch(theiaMaps, mapTexel, 0);
  highp vec4 uvToY = texelFetch(theiaMaps, mapTexel + ivec2(1, 0), 0);
  highp vec4 sizeAndInfo = texelFetch(theiaMaps, mapTexel + ivec2(2, 0), 0);
  theiaTexel = vec2(dot(uvToX.xyz, vec3(uv, 1.0)), dot(uvToY.xyz, vec3(uv, 1.0)));
  theiaCentroidTexel = theiaTexel;
  theiaImageRect = vec4(uvToX.w, uvToY.w, sizeAndInfo.xy);
  theiaImageInfo = sizeAndInfo.zw;
}
`

// Trilinear filtering. The weight of a level whose tile is not resident passes to the next coarser level, and any
// weight that remains after the coarsest goes to the image's mean color.
const FRAGMENT_DECLARATIONS = /* glsl */ `
uniform highp usampler2D theiaSlots;
uniform highp sampler2DArray theiaTiles;
uniform highp ivec2 theiaLevels[${MAX_LEVEL_COUNT}];
${declareVaryings("in")}
vec3 theiaSampleColor() {
  highp vec2 ddx = dFdx(theiaTexel);
  highp vec2 ddy = dFdy(theiaTexel);
  if (theiaImageRect.z == 0.0) return vec3(1.0);
  highp float squaredFootprint = ${SQUARED_FOOTPRINT_SCALE} * max(dot(ddx, ddx), dot(ddy, ddy));
  float lod = min(0.5 * log2(max(squaredFootprint, 1.0)), theiaImageInfo.x);
  vec3 colorSum = vec3(0.0);
  float remainingWeight = 1.0;
  for (int level = int(lod); level <= int(theiaImageInfo.x) && remainingWeight > 0.0; level++) {
    highp float scale = 1.0 / float(1 << level);
    highp vec2 imageTexel = clamp(theiaCentroidTexel * scale - 0.5, vec2(0.0), ceil(theiaImageRect.zw * scale) - 1.0);
    highp vec2 virtualTexel = theiaImageRect.xy * scale + imageTexel;
    highp ivec2 tile = ivec2(virtualTexel) / ${TILE_SIZE};
    highp int tileIndex = theiaLevels[level].x + tile.y * theiaLevels[level].y + tile.x;
    ivec2 slotTexel = ivec2(tileIndex % ${SLOT_TABLE_WIDTH}, tileIndex / ${SLOT_TABLE_WIDTH});
    int slot = int(texelFetch(theiaSlots, slotTexel, 0).r) - 1;
    if (slot < 0) continue;
    highp vec2 tileUv = (virtualTexel - vec2(tile * ${TILE_SIZE}) + 0.5) / ${STORED_TILE_SIZE}.0;
    highp vec2 layerUv = (vec2(slot & 1, slot >> 1 & 1) + tileUv) / 2.0;
    float weight = level == int(lod) ? 1.0 - fract(lod) : remainingWeight;
    colorSum += weight * textureLod(theiaTiles, vec3(layerUv, slot >> 2), 0.0).rgb;
    remainingWeight -= weight;
  }
  if (remainingWeight <= 0.0) return colorSum;
  vec3 meanSrgb = vec3(ivec3(theiaImageInfo.y) >> ivec3(16, 8, 0) & 255) / 255.0;
  return colorSum + remainingWeight * pow(meanSrgb, vec3(2.2));
}
`

// A `map` that the application sets replaces the streamed map.
const FRAGMENT_BODY = /* glsl */ `
#ifndef USE_MAP
diffuseColor.rgb *= theiaSampleColor();
#endif
`

/**
 * Gives the varyings of `chunk` centroid interpolation. With multisampling, a pixel's center is often outside a small
 * triangle that covers part of it. A color extrapolated to that point is noise, and a UV may be on another island.
 */
function addCentroidQualifier(source: string, chunk: string, direction: "in" | "out"): string {
  const defineVarying = (qualifier: string): string => `\n#undef varying\n#define varying ${qualifier}\n`
  return source.replace(`#include <${chunk}>`, `${defineVarying(`centroid ${direction}`)}$&${defineVarying(direction)}`)
}

/** Installs the patch on the materials of one virtual texture, and on their clones. */
export class TileShader implements ShaderPatch {
  /** The build's own patched materials, each with the function that removes its patch. */
  readonly #uninstallers = new Map<Material, () => void>()
  /** Those materials and the application's clones of them. */
  readonly #patchedMaterials = new WeakSet<Material>()
  /** Undefined after disposal. */
  #uniforms: Record<string, IUniform> | undefined

  constructor({ maps, levels, textureHandles }: LookupTables) {
    this.#uniforms = {
      theiaMaps: { value: maps },
      theiaSlots: { value: textureHandles.slots },
      theiaTiles: { value: textureHandles.tiles },
      theiaLevels: { value: levels },
    }
  }

  /** Makes one of the build's materials take its color from the virtual texture. */
  install(material: Material): void {
    this.#uninstallers.set(material, this.#patchMaterial(material))
  }

  /** Whether `material` has the patch, and no `map` that overrides it. */
  readonly samplesTiles = (material: (Material & { map?: unknown }) | undefined): boolean =>
    !!material && this.#patchedMaterials.has(material) && !material.map

  /** Returns the build's own materials that sample tiles. */
  listMaterials(): Material[] {
    return [...this.#uninstallers.keys()].filter(this.samplesTiles)
  }

  apply(shader: Parameters<ShaderPatch["apply"]>[0]): void {
    if (!this.#uniforms) return
    Object.assign(shader.uniforms, this.#uniforms)
    // The patch runs twice if the application's callback calls its predecessor.
    if (shader.vertexShader.includes("theiaMaps")) return
    const vertex = addCentroidQualifier(shader.vertexShader, "color_pars_vertex", "out")
    const fragment = addCentroidQualifier(shader.fragmentShader, "color_pars_fragment", "in")
    shader.vertexShader = VERTEX_DECLARATIONS + vertex.replace("#include <uv_vertex>", `$&${VERTEX_BODY}`)
    shader.fragmentShader = FRAGMENT_DECLARATIONS + fragment.replace("#include <map_fragment>", `$&${FRAGMENT_BODY}`)
  }

  getCacheKey(): string {
    return this.#uniforms ? "tiles" : ""
  }

  /** Removes the patch from the build's materials. On their clones, it remains and has no effect. */
  dispose(): void {
    this.#uniforms = undefined
    for (const uninstall of this.#uninstallers.values()) uninstall()
    this.#uninstallers.clear()
  }

  /** Returns the function that restores `material`. */
  #patchMaterial(material: Material): () => void {
    this.#patchedMaterials.add(material)
    const removePatch = installShaderPatch(material, this)
    const stopObserving = observeMaterialClones(material, (clone) => this.#patchMaterial(clone))
    return () => {
      removePatch()
      stopObserving()
    }
  }
}
