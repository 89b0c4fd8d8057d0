// Updates and binds a mesh's views from the renderer's per-object callbacks.
import type { Camera, GeometryGroup, Material, Scene } from "three"
import { applyShadowBias, removeShadowBias } from "./shadow-bias.ts"
import { installRenderCallback } from "./three-internals.ts"
import type { View } from "./view.ts"
import type { ViewSet } from "./view-set.ts"

/** Installs the four callbacks of a non-instanced mesh. They draw nothing once `viewSet` is disposed. */
export function installRenderCallbacks(viewSet: ViewSet): void {
  const { mesh, asset } = viewSet
  // WebGPURenderer interleaves the callbacks in two ways. It calls `onBeforeRender` and `onAfterRender` within a shadow
  // pass, and it draws shadow passes between those two callbacks of a render pass.
  let isInShadowPass = false
  let enclosingView: View | undefined
  let hasPendingRanges = false

  function drawPendingRanges(group: GeometryGroup | null): void {
    const ranges = hasPendingRanges && viewSet.boundView?.drawRanges
    if (ranges) viewSet.gpuArena.buffers?.rangeDrawer?.drawRanges(ranges, asset.materialCount, group?.materialIndex)
    hasPendingRanges = false
  }

  installRenderCallback(mesh, "onBeforeRender", (renderer, scene: Scene, camera: Camera, _geometry, material) => {
    if (viewSet.isDisposed || isInShadowPass) return
    viewSet.beginRenderPass(renderer, scene, camera, material)
    enclosingView = viewSet.boundView
    // With debug colors, a child mesh draws the cut.
    hasPendingRanges = !mesh.debugColour
    if (mesh.debugColour) viewSet.bindView(undefined)
  })

  installRenderCallback(mesh, "onAfterRender", (_renderer, _scene, _camera, _geometry, _material, group) => {
    if (isInShadowPass) return
    enclosingView = undefined
    drawPendingRanges(group)
  })

  installRenderCallback(
    mesh,
    "onBeforeShadow",
    (renderer, _mesh, _camera, lightCamera: Camera, _geometry, depthMaterial: Material) => {
      if (viewSet.isDisposed) return
      removeShadowBias()
      viewSet.beginShadowPass(renderer, lightCamera, depthMaterial)
      isInShadowPass = true
      hasPendingRanges = true
      const view = viewSet.boundView
      if (mesh.receiveShadow && view?.isShadow) applyShadowBias(mesh, view, lightCamera, depthMaterial)
    },
  )

  installRenderCallback(mesh, "onAfterShadow", (_renderer, _mesh, _camera, _light, _geometry, _material, group) => {
    drawPendingRanges(group)
    removeShadowBias()
    isInShadowPass = false
    if (enclosingView) viewSet.bindView(mesh.debugColour ? undefined : enclosingView)
  })
}
