// The workarounds that depend on undocumented behavior of three.js and apply to both renderers.
// test/js/three-internals.test.js checks each of them.
import { type Material, type Object3D, ShaderChunk } from "three"
import type { Renderer } from "./pass-state.ts"

export type RenderCallbackName = "onBeforeRender" | "onAfterRender" | "onBeforeShadow" | "onAfterShadow"

// biome-ignore lint/suspicious/noExplicitAny: the four callbacks have only their first parameter in common
export type RenderCallback = (renderer: Renderer, b: any, c: any, d: any, e: any, f: any, g: any) => void

/**
 * Installs `libraryCallback` as an accessor property of `object`. If the application assigns its own callback, both
 * run, the library's first. The parameters are listed, because a rest parameter would allocate in every draw.
 *
 * Required by all revisions: an object has one callback of each name, and no events for rendering.
 */
export function installRenderCallback(
  object: Object3D,
  name: RenderCallbackName,
  libraryCallback: RenderCallback,
): void {
  let currentCallback = libraryCallback
  Object.defineProperty(object, name, {
    configurable: true,
    get: () => currentCallback,
    set(applicationCallback: RenderCallback) {
      currentCallback = (renderer, b, c, d, e, f, g) => {
        libraryCallback(renderer, b, c, d, e, f, g)
        applicationCallback.call(object, renderer, b, c, d, e, f, g)
      }
    },
  })
}

export interface ShaderPatchEffects {
  movesVertices: boolean
  /** Whether the patch discards fragments or writes their depth. */
  changesCoverage: boolean
  readsUvs: boolean
}

/**
 * Infers the effects of an `onBeforeCompile` callback from its source text, which three.js also uses as the program's
 * cache key. The patterns name variables and chunks of the built-in shaders.
 *
 * Required by all revisions: a material does not declare what its callback changes.
 */
export function analyzeShaderPatch(patch: Material["onBeforeCompile"]): ShaderPatchEffects {
  const source = String(patch)
  return {
    movesVertices: /\b(transformed|gl_Position|mvPosition)[.\w]*\s*[-+*/]?=|(begin|project)_vertex/.test(source),
    changesCoverage: /discard|gl_FragDepth/.test(source),
    readsUvs: /uv/i.test(source),
  }
}

const GLSL_INCLUDE = /^[ \t]*#include +<([\w./]+)>/gm
const GLSL_COMMENT = /\/\/.*|\/\*[\s\S]*?\*\//g
/** Matches a declaration of the attribute, and a function without nested blocks in which a parameter shadows it. */
const GLSL_UV_DECLARATION = /\b(attribute|in)\s+(\w+\s+)?vec2\s+uv\s*;|\([^()]*\bvec2\s+uv\b[^()]*\)\s*\{[^{}]*\}/g

function expandIncludes(source: string): string {
  const chunks: Record<string, string | undefined> = ShaderChunk
  return source.replace(GLSL_INCLUDE, (_, name: string) => expandIncludes(chunks[name] ?? ""))
}

/**
 * Whether GLSL source, or a chunk that it includes, may read the attribute `uv`. Preprocessor conditions are not
 * evaluated, so any doubt gives true.
 *
 * Required by all revisions: a `ShaderMaterial` does not declare its attributes, and the renderer defines macros such
 * as `MAP_UV` as `uv`.
 */
export function readsUvAttribute(source: string): boolean {
  const code = expandIncludes(source).replace(GLSL_COMMENT, " ").replace(GLSL_UV_DECLARATION, " ")
  return /\buv\b|MAP_UV\b/.test(code)
}
