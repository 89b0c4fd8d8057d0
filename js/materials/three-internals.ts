// The workarounds for materials and textures that depend on undocumented behavior of three.js. They apply to both
// renderers. test/js/material-internals.test.js checks each of them with every tested revision.
import type { Material, Texture } from "three"

type CompileCallback = Material["onBeforeCompile"]

export interface ShaderPatch {
  /** Edits the shader sources and uniforms of a built-in material. */
  apply(shader: Parameters<CompileCallback>[0]): void
  /** Returns a text that changes whenever the effect of `apply` does. */
  getCacheKey(): string
}

/**
 * Overrides `clone` on `texture`, so that `onClone` receives each of its clones, and the clones of those.
 *
 * Required by all revisions: clones share the GPU storage of their `source`, whose size is fixed. The renderer frees
 * it only when all of those textures have been disposed, and a source does not list them.
 */
export function observeTextureClones(texture: Texture, onClone: (clone: Texture) => void): void {
  texture.clone = () => {
    const clone: Texture = Object.getPrototypeOf(texture).clone.call(texture)
    observeTextureClones(clone, onClone)
    onClone(clone)
    return clone
  }
}

/**
 * Overrides `clone` on `material`, so that `onClone` receives each of its clones. Returns a function that undoes it.
 *
 * Required by all revisions: `Material.copy` does not copy `onBeforeCompile`.
 */
export function observeMaterialClones(material: Material, onClone: (clone: Material) => void): () => void {
  const cloneMaterial = (): Material => {
    const clone: Material = Object.getPrototypeOf(material).clone.call(material)
    onClone(clone)
    return clone
  }
  Object.defineProperty(material, "clone", { configurable: true, value: cloneMaterial })
  return () => {
    Reflect.deleteProperty(material, "clone")
  }
}

/**
 * Installs `patch` as an accessor property `onBeforeCompile`. A callback that the application assigns runs after the
 * patch, whether or not it calls its predecessor. Returns a function that leaves only the application's callback.
 *
 * Required by all revisions: a material has one such callback, and the default `customProgramCacheKey` is the result of
 * its `toString`. That method is overridden to include the application's source, which `analyzeShaderPatch` also reads.
 */
export function installShaderPatch(material: Material, patch: ShaderPatch): () => void {
  let applicationCallback: CompileCallback | undefined
  let combinedCallback: CompileCallback
  const setApplicationCallback = (callback: CompileCallback | undefined): void => {
    applicationCallback = callback
    combinedCallback = (shader, renderer) => {
      patch.apply(shader)
      callback?.call(material, shader, renderer)
    }
    combinedCallback.toString = () => `${patch.getCacheKey()} ${callback ?? ""}`
  }
  setApplicationCallback(undefined)
  Object.defineProperty(material, "onBeforeCompile", {
    configurable: true,
    get: () => combinedCallback,
    set: setApplicationCallback,
  })
  return () => {
    Reflect.deleteProperty(material, "onBeforeCompile")
    if (applicationCallback) material.onBeforeCompile = applicationCallback
  }
}
