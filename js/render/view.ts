import type { Camera, Material, Mesh, PerspectiveCamera } from "three"
import type { CameraDef, ViewHandle, ViewSettings } from "../bindings/core.ts"
import { ALL_MATERIAL_FLAGS, MATERIAL_NO_VERTEX_DISPLACEMENT } from "../bindings/layout.ts"
import type { Asset } from "../streaming/asset.ts"
import { type DrawMode, getTargetPixelError, type Settings } from "../streaming/options.ts"
import { type ArenaGeometry, SKIP_DRAW_COUNT } from "./arena-geometry.ts"
import type { GpuBuffers, GpuIndexBuffer, RangeDrawer } from "./gpu-buffers.ts"
import { getMaterialFlags } from "./material-flags.ts"
import type { PassState } from "./pass-state.ts"

/** The part of a mesh that its views read. */
export type RenderableMesh = Mesh<ArenaGeometry, Material | Material[]> & Settings

/** The `frameId` of a view whose cut the next pass must update, whatever its frame. */
export const NO_FRAME = -1

/** The passes of one frame share a view. It has the largest size and the fewest flags of this many recent passes. */
const PASS_HISTORY_LENGTH = 8
/** A pass is minor, like a texture streamer's feedback pass, if the view is at least this many times as wide. */
const MINOR_PASS_WIDTH_RATIO = 4
const DEFAULT_OCCLUSION_TILE_CELLS = 2

/** The last `version` given to an index attribute. It increases across all views, because they share geometries. */
let latestIndexVersion = 0

// The arguments of `Core.defineView`. All views reuse them, so that a frame allocates nothing.
const cameraDef = {} as CameraDef
const viewSettings = {} as ViewSettings

/** Combines two pixel coordinates or sizes into one number. */
export function packPixelPair(x: number, y: number): number {
  return x * 65536 + y
}

/** The cut of a mesh for one camera and viewport, with its index buffer. */
export class View {
  readonly asset: Asset
  readonly handle: ViewHandle
  readonly camera: Camera
  readonly isShadow: boolean
  /** Distinguishes the viewports of one camera. */
  viewportKey: number
  /** The viewport's size in device pixels. */
  width = 0
  height = 0
  /** The material flags that all of the mesh's materials have. */
  commonMaterialFlags: number = ALL_MATERIAL_FLAGS
  /** Whether the cut has changed since its indices were uploaded. */
  isDirty = true
  /** Whether the mesh's `update` selected the cut, and no render has used it yet. */
  isAwaitingRender = false
  /** The renderer's frame in which the cut was last updated. */
  frameId = NO_FRAME
  /** The time, on `performance.now`, of the last pass that could update the cut, or 0 before the first. */
  lastPassMs = 0
  /** The time of the last pass on the context's render clock. */
  lastPassRenderClockMs = 0
  /** The result of `RangeDrawer.prepareRanges`, if the cut is bound in the draw mode "ranges". */
  drawRanges: Int32Array | undefined

  /** A copy of the flags in the core, which are initially all set. */
  readonly #materialFlags: Uint8Array
  #materialFlagsVersion = 0
  /** The flags of the scene's `overrideMaterial` in recent passes, and the number of passes that had more. */
  #overrideFlags: number = ALL_MATERIAL_FLAGS
  #overrideFlagsAge = 0
  #smallerPassCount = 0
  #packedCanvasSize = 0
  /** The horizontal scale of the projection in the last pass that was not minor. */
  #projectionScale = 0
  /** The buffers to which the cut was last uploaded. */
  #buffers: GpuBuffers | undefined
  #indexBuffer: GpuIndexBuffer | undefined
  /** The end of each material's range in the index buffer. */
  readonly #materialEnds: Uint32Array

  constructor(asset: Asset, camera: Camera, viewportKey: number, isShadow: boolean) {
    this.asset = asset
    this.handle = asset.core.createView(asset.handle)
    this.camera = camera
    this.viewportKey = viewportKey
    this.isShadow = isShadow
    this.#materialFlags = new Uint8Array(asset.materialCount).fill(ALL_MATERIAL_FLAGS)
    this.#materialEnds = new Uint32Array(asset.materialCount)
  }

  /** Records the size and the materials of a pass. A minor pass does not affect the material flags. */
  updatePassState(
    mesh: RenderableMesh,
    pass: PassState,
    width: number,
    height: number,
    overrideMaterial?: Material,
  ): void {
    this.#updateSize(pass.canvas, width, height)
    if (this.#isMinorPass(width)) return
    this.#projectionScale = this.camera.projectionMatrix.elements[0]
    this.#updateOverrideFlags(overrideMaterial ? getMaterialFlags(overrideMaterial, pass) : ALL_MATERIAL_FLAGS)
    this.updateMaterialFlags(mesh.material, pass)
  }

  /** Passes the flags of the mesh's `material` to the core. */
  updateMaterialFlags(material: Material | Material[], pass: PassState): void {
    const flags = this.#materialFlags
    const singleMaterialFlags = Array.isArray(material) ? 0 : getMaterialFlags(material, pass)
    this.commonMaterialFlags = ALL_MATERIAL_FLAGS
    let hasChanged = false
    for (let i = 0; i < flags.length; i++) {
      const ownFlags = Array.isArray(material) ? getMaterialFlags(material[i], pass) : singleMaterialFlags
      const passFlags = ownFlags & this.#overrideFlags
      hasChanged ||= passFlags !== flags[i]
      flags[i] = passFlags
      this.commonMaterialFlags &= passFlags
    }
    if (!hasChanged) return
    this.asset.core.setMaterialFlags(this.handle, flags)
    this.#materialFlagsVersion++
  }

  /** Whether a pass requires a separate view: it is minor and has another projection, as in picking on the GPU. */
  isAuxiliaryPass(width: number): boolean {
    return this.#isMinorPass(width) && this.camera.projectionMatrix.elements[0] !== this.#projectionScale
  }

  /** Passes the camera and the settings to the core for its next `updateView`. Returns whether they have changed. */
  writeViewDef(mesh: RenderableMesh): boolean {
    const { isShadow } = this
    const { core, manifest } = this.asset
    const { occlusion } = mesh
    const hasValidBounds = (this.commonMaterialFlags & MATERIAL_NO_VERTEX_DISPLACEMENT) !== 0
    // Shadow passes draw back faces.
    const canCull = hasValidBounds && !isShadow
    // In the core, 0 means that there is no caster or receiver.
    const shadowId = mesh.id + 1

    viewSettings.pixelError = getTargetPixelError(mesh)
    viewSettings.minLevel = Math.max(mesh.detailCap, manifest.detailCap ?? 0)
    viewSettings.centerBias = mesh.centreBias
    viewSettings.drawsOutsideFrustum = !hasValidBounds
    viewSettings.cullsBackfaces = canCull && mesh.backfaceCull
    viewSettings.backfaceMargin = mesh.backfaceMargin
    viewSettings.cullsOccludedGroups = canCull && mesh.occlusionCull
    viewSettings.cullsOccludedClusters = mesh.cullMode === "hide"
    viewSettings.occlusionInterval = occlusion.sync ? 0 : mesh.occlusionInterval
    viewSettings.occlusionCellPx = occlusion.scale ?? 0
    viewSettings.occlusionTileCells = occlusion.cell ?? DEFAULT_OCCLUSION_TILE_CELLS
    viewSettings.occlusionBias = mesh.occlusionBias
    viewSettings.materialFlagsVersion = this.#materialFlagsVersion
    viewSettings.casterId = isShadow ? shadowId : 0
    viewSettings.receiverId = !isShadow && mesh.receiveShadow ? shadowId : 0
    return core.defineView(this.handle, this.getCameraDef(mesh), viewSettings)
  }

  /** Makes `geometry` draw this cut. `drawMode` "ranges" applies only if `buffers` has a `rangeDrawer`. */
  bindCut(geometry: ArenaGeometry, buffers: GpuBuffers, drawMode: DrawMode): void {
    const rangeDrawer = drawMode === "ranges" ? buffers.rangeDrawer : undefined
    const hasDrawListMoved = this.asset.core.refreshDrawList(this.handle)
    const hasDrawModeChanged = !rangeDrawer !== !this.drawRanges
    if (hasDrawListMoved || hasDrawModeChanged || this.isDirty || buffers !== this.#buffers)
      this.#uploadCut(buffers, rangeDrawer)

    const { attribute } = rangeDrawer?.indexBuffer ?? (this.#indexBuffer as GpuIndexBuffer)
    // A geometry has one wireframe index, which three.js rebuilds only if `geometry.index` has a higher version.
    if (geometry.index !== attribute && drawMode === "compact") attribute.version = ++latestIndexVersion
    geometry.index = attribute
    if (rangeDrawer) setEmptyDraws(geometry)
    else setCompactDraws(geometry, this.#materialEnds, attribute.count)
  }

  dispose(geometry: ArenaGeometry): void {
    this.asset.core.destroyView(this.handle)
    if (geometry.index === this.#indexBuffer?.attribute) {
      geometry.index = null
      geometry.drawRange.count = SKIP_DRAW_COUNT
    }
    this.#indexBuffer?.dispose()
  }

  /** The result is valid until the next call on any view. */
  protected getCameraDef(mesh: RenderableMesh): CameraDef {
    const { camera } = this
    cameraDef.modelMatrix = mesh.matrixWorld.elements
    cameraDef.viewMatrix = camera.matrixWorldInverse.elements
    cameraDef.projectionMatrix = camera.projectionMatrix.elements
    cameraDef.widthPx = this.width
    cameraDef.heightPx = this.height
    cameraDef.near = (camera as PerspectiveCamera).near ?? 0
    return cameraDef
  }

  #isMinorPass(width: number): boolean {
    return width * MINOR_PASS_WIDTH_RATIO <= this.width
  }

  /** A smaller size applies only after a resize of the canvas, or after `PASS_HISTORY_LENGTH` smaller passes. */
  #updateSize(canvas: HTMLCanvasElement, width: number, height: number): void {
    const packedCanvasSize = packPixelPair(canvas.width, canvas.height)
    const isSmaller = !this.isShadow && width * height < this.width * this.height
    if (isSmaller && packedCanvasSize === this.#packedCanvasSize) {
      this.#smallerPassCount++
      if (this.#smallerPassCount <= PASS_HISTORY_LENGTH) return
    }
    this.width = width
    this.height = height
    this.#packedCanvasSize = packedCanvasSize
    this.#smallerPassCount = 0
  }

  /** A flag is cleared immediately, but is set again only after `PASS_HISTORY_LENGTH` passes that have it. */
  #updateOverrideFlags(passFlags: number): void {
    const hasAdditionalFlags = (passFlags & ~this.#overrideFlags) !== 0
    if (hasAdditionalFlags && this.#overrideFlagsAge < PASS_HISTORY_LENGTH) {
      this.#overrideFlags &= passFlags
      this.#overrideFlagsAge++
    } else {
      this.#overrideFlags = passFlags
      this.#overrideFlagsAge = 0
    }
  }

  #uploadCut(buffers: GpuBuffers, rangeDrawer: RangeDrawer | undefined): void {
    const { core, materialCount } = this.asset
    // The previous buffers have disposed their index buffers.
    if (buffers !== this.#buffers) this.#indexBuffer = undefined
    this.#buffers = buffers
    this.isDirty = false
    this.drawRanges = rangeDrawer?.prepareRanges(core, this.handle)
    if (rangeDrawer) return

    this.#indexBuffer ??= buffers.createIndexBuffer(this.#readIndices)
    const words = core.viewDrawIndices(this.handle)
    for (let i = 0; i < materialCount; i++) this.#materialEnds[i] = words[i]
    this.#indexBuffer.write(words, materialCount, words.length - materialCount)
    this.#indexBuffer.attribute.version = ++latestIndexVersion
  }

  readonly #readIndices = (): Uint32Array =>
    this.asset.core.viewDrawIndices(this.handle).subarray(this.asset.materialCount)
}

/** Makes three.js set up each material's draw but draw no indices, so that a `RangeDrawer` can draw afterward. */
function setEmptyDraws({ groups, drawRange }: ArenaGeometry): void {
  for (let i = 0; i < groups.length; i++) {
    groups[i].start = 0
    groups[i].count = 0
  }
  drawRange.count = 0
}

function setCompactDraws({ groups, drawRange }: ArenaGeometry, materialEnds: Uint32Array, indexCount: number): void {
  let start = 0
  for (let i = 0; i < groups.length; i++) {
    const end = materialEnds[i] ?? start
    groups[i].start = start
    groups[i].count = end - start || SKIP_DRAW_COUNT
    start = end
  }
  drawRange.count = indexCount || SKIP_DRAW_COUNT
}
