// Tests js/materials/three-internals.ts.
import * as newestThree from "three"
import * as three159 from "three-r159"
import * as three169 from "three-r169"
import { describe, expect, test } from "vitest"
import { installShaderPatch, observeMaterialClones, observeTextureClones } from "../../js/materials/three-internals.ts"

describe.each([three159, three169, newestThree].map((three) => [three.REVISION, three]))("with r%s", (_, three) => {
  test("observeTextureClones reports clones and their clones, which share the source", () => {
    const texture = new three.Texture()
    const observedClones = []
    observeTextureClones(texture, (clone) => observedClones.push(clone))
    const child = texture.clone()
    const grandchild = child.clone()
    expect(observedClones.map(({ uuid }) => uuid)).toEqual([child.uuid, grandchild.uuid])
    expect(grandchild.source).toBe(texture.source)
  })

  test("observeMaterialClones reports clones, which lack onBeforeCompile, until it is undone", () => {
    const material = new three.MeshBasicMaterial()
    material.onBeforeCompile = () => {}
    const observedClones = []
    const stopObserving = observeMaterialClones(material, (clone) => observedClones.push(clone))
    const clone = material.clone()
    stopObserving()
    material.clone()
    expect(observedClones.map(({ uuid }) => uuid)).toEqual([clone.uuid])
    expect(clone.onBeforeCompile).toBe(three.Material.prototype.onBeforeCompile)
  })

  test("installShaderPatch runs before the application's callback, and both determine the program's key", () => {
    const material = new three.MeshBasicMaterial()
    const applicationCallback = (shader) => shader.calls.push("application")
    const removePatch = installShaderPatch(material, {
      apply: (shader) => shader.calls.push("patch"),
      getCacheKey: () => "key",
    })
    expect(material.customProgramCacheKey()).toBe("key ")
    material.onBeforeCompile = applicationCallback
    const shader = { calls: [] }
    material.onBeforeCompile(shader)
    expect(shader.calls).toEqual(["patch", "application"])
    expect(material.customProgramCacheKey()).toBe(`key ${applicationCallback}`)
    removePatch()
    expect(material.onBeforeCompile).toBe(applicationCallback)
  })
})
