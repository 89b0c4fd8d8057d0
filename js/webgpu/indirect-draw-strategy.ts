// Draws the instances that the compute passes select, with indirect draws. The core still computes every cut, so it
// still determines which groups are open.
import type { Material } from "three"
import { IndirectStorageBufferAttribute, StorageInstancedBufferAttribute, type WebGPURenderer } from "three/webgpu"
import {
  FIRST_DEDICATED_LOD,
  INSTANCE_BATCH_COUNT,
  INSTANCE_COLOR_FLOATS,
  INSTANCE_MATRIX_FLOATS,
  INSTANCE_VIEW_UNIFORMS_BYTES,
  LOD_CLASS_COUNT,
  MATERIAL_OPAQUE,
  MATERIAL_SINGLE_SIDED,
} from "../bindings/layout.ts"
import type { InstanceCut } from "../instancing/cuts.ts"
import type { InstanceView, ReportedDraw } from "../instancing/instance-view.ts"
import type { InstanceViewSet } from "../instancing/instance-view-set.ts"
import type { GpuBuffers, GpuResource } from "../render/gpu-buffers.ts"
import { type CullBuffers, CullPasses } from "./cull-passes.ts"
import { CUT_REGION_WORDS, CullPhase, INDIRECT_DRAW_WORDS, INSTANCE_COUNT_WORD, SETTINGS_WORDS } from "./cull-shader.ts"
import { CutPool } from "./cut-pool.ts"
import { DepthPyramid } from "./depth-pyramid.ts"
import { BufferUsage, DeviceBuffer, WORD_BYTES } from "./device-buffer.ts"
import { DrawProxy } from "./draw-proxy.ts"
import { type DrawStrategy, getBatchIndex, getBatchLodIndex } from "./draw-strategy.ts"
import { GpuAttributeCopy } from "./gpu-attribute-copy.ts"
import { disableMotionHistory, getDevice } from "./three-internals.ts"

/** The length of the shader's `Parameters`. */
const PARAMETERS_WORDS = SETTINGS_WORDS + INSTANCE_BATCH_COUNT * CUT_REGION_WORDS
/** The elements of an `array<vec3f>` have a stride of four floats. */
const PADDED_COLOR_FLOATS = 4

/** The buffers that are never replaced. */
type FixedBuffers = Omit<CullBuffers, "cutPool" | "depthPyramid">

/** Everything that the result of the passes depends on. */
interface CullInputs {
  /** The sum of the versions of the selection, the cuts, the matrices and the colors. */
  version: number
  instanceCount: number
  cullsBackfaces: boolean
  cullsOccluded: boolean
}

function createFixedBuffers(renderer: WebGPURenderer, { mesh, asset, instanceSet }: InstanceViewSet): FixedBuffers {
  const { STORAGE, UNIFORM, VERTEX, INDIRECT, COPY_SRC } = BufferUsage
  const { capacity } = instanceSet
  const { classLookup } = instanceSet.module.lodTable
  const createBuffer = (wordCount: number, usage: number) => new DeviceBuffer(renderer, wordCount * WORD_BYTES, usage)
  const buffers = {
    view: new DeviceBuffer(renderer, INSTANCE_VIEW_UNIFORMS_BYTES, UNIFORM),
    parameters: createBuffer(PARAMETERS_WORDS, UNIFORM),
    classLookup: new DeviceBuffer(renderer, classLookup.byteLength, UNIFORM),
    matrices: GpuAttributeCopy.acquire(renderer, instanceSet.matrices, mesh.instanceMatrix),
    // Every binding requires a buffer, so a mesh without colors has placeholders of one element.
    colors: mesh.instanceColor
      ? GpuAttributeCopy.acquire(renderer, instanceSet.colors, mesh.instanceColor)
      : createBuffer(INSTANCE_COLOR_FLOATS, STORAGE),
    selection: createBuffer(INSTANCE_BATCH_COUNT + capacity, STORAGE),
    draws: createBuffer(
      INDIRECT_DRAW_WORDS * INSTANCE_BATCH_COUNT * asset.materialCount,
      STORAGE | INDIRECT | COPY_SRC,
    ),
    selectedMatrices: createBuffer(INSTANCE_MATRIX_FLOATS * capacity, STORAGE | VERTEX),
    selectedColors: createBuffer(PADDED_COLOR_FLOATS * (mesh.instanceColor ? capacity : 1), STORAGE | VERTEX),
  }
  buffers.classLookup.write(0, classLookup)
  return buffers
}

/** Returns the non-empty batches. Each material's draws have the same instance counts, so it reads the first material's. */
function parseIndirectDraws(words: Uint32Array): ReportedDraw[] {
  const draws: ReportedDraw[] = []
  for (let batchIndex = 0; batchIndex < INSTANCE_BATCH_COUNT; batchIndex++) {
    const instanceCount = words[batchIndex * INDIRECT_DRAW_WORDS + INSTANCE_COUNT_WORD]
    if (instanceCount > 0) draws.push({ lodIndex: getBatchLodIndex(batchIndex), instanceCount })
  }
  return draws
}

export class IndirectDrawStrategy implements DrawStrategy, GpuResource {
  readonly buffers: GpuBuffers
  readonly hasColors: boolean
  /** One indirect draw for each material and batch. */
  readonly indirectDraws: IndirectStorageBufferAttribute
  readonly #renderer: WebGPURenderer
  readonly #viewSet: InstanceViewSet
  readonly #view: InstanceView
  readonly #passes: CullPasses
  readonly #pyramid: DepthPyramid
  readonly #cutPool: CutPool
  readonly #proxy: DrawProxy
  readonly #fixedBuffers: FixedBuffers
  readonly #parameters = new Uint32Array(PARAMETERS_WORDS)
  /** The current bind group, and the buffers that it was created from. */
  #binding: { bindGroup: GPUBindGroup; buffers: CullBuffers } | undefined
  #lastInputs: CullInputs | undefined
  /** Whether the passes have run since the last readback was started. */
  #needsReadback = false
  #reportedDraws: ReportedDraw[] = []

  constructor(renderer: WebGPURenderer, viewSet: InstanceViewSet, view: InstanceView, buffers: GpuBuffers) {
    this.buffers = buffers
    this.hasColors = !!viewSet.mesh.instanceColor
    this.#renderer = renderer
    this.#viewSet = viewSet
    this.#view = view
    this.#passes = CullPasses.getShared(getDevice(renderer))
    this.#pyramid = new DepthPyramid(renderer)
    this.#cutPool = new CutPool(renderer, viewSet.asset, this.#parameters.subarray(SETTINGS_WORDS))
    this.#fixedBuffers = createFixedBuffers(renderer, viewSet)
    this.indirectDraws = this.#fixedBuffers.draws.bindToAttribute(
      new IndirectStorageBufferAttribute(new Uint32Array(INDIRECT_DRAW_WORDS), INDIRECT_DRAW_WORDS),
    )
    this.#proxy = this.#createProxy()
    buffers.resources.add(this)
  }

  get bytes(): number {
    return Object.values(this.#getCullBuffers()).reduce((sum, buffer) => sum + buffer.bytes, 0)
  }

  /** Runs the passes, unless their inputs are unchanged. */
  prepare(): boolean {
    const view = this.#view
    const { mesh, instanceSet } = this.#viewSet
    if (!this.#cutPool.sync(this.#listCuts())) return false
    const inputs: CullInputs = {
      version:
        view.selectionVersion + this.#cutPool.version + instanceSet.matrices.version + instanceSet.colors.version,
      instanceCount: mesh.count,
      cullsBackfaces: mesh.backfaceCull && !view.isShadow && view.hasMaterialFlag(MATERIAL_SINGLE_SIDED),
      cullsOccluded: mesh.occlusionCull && !view.isShadow && view.hasMaterialFlag(MATERIAL_OPAQUE),
    }
    if (mesh.count > 0 && this.#haveInputsChanged(inputs)) this.#runPasses(inputs)
    return true
  }

  draw(material: Material, materialIndex: number | undefined, drawProxy: (proxy: DrawProxy) => void): void {
    if (this.#viewSet.mesh.count > 0) drawProxy(this.#syncProxy(material, materialIndex))
  }

  /** Returns the result of the last readback, and starts another if it is outdated. The asset reports its completion. */
  getReportedDraws(): readonly ReportedDraw[] {
    if (this.#viewSet.mesh.count <= 0) return []
    if (this.#needsReadback) this.#startReadback()
    return this.#reportedDraws
  }

  dispose(): void {
    if (!this.buffers.resources.delete(this)) return
    for (const buffer of Object.values(this.#fixedBuffers)) buffer.dispose()
    this.#cutPool.buffer.dispose()
    this.#pyramid.dispose()
    this.#proxy.dispose()
  }

  #createProxy(): DrawProxy {
    const { selectedMatrices, selectedColors } = this.#fixedBuffers
    const proxy = new DrawProxy(this.buffers)
    // The indirect draws supply the actual counts.
    proxy.count = 1
    proxy.instanceMatrix = selectedMatrices.bindToAttribute(
      new StorageInstancedBufferAttribute(1, INSTANCE_MATRIX_FLOATS),
    )
    disableMotionHistory(proxy.instanceMatrix)
    if (this.hasColors)
      proxy.instanceColor = selectedColors.bindToAttribute(new StorageInstancedBufferAttribute(1, PADDED_COLOR_FLOATS))
    // The proxy is also the root of the occluder render, which must neither cull it nor recompute its matrix.
    proxy.frustumCulled = false
    proxy.matrixWorldAutoUpdate = false
    return proxy
  }

  /** Returns the cut of each batch that the passes may fill, finest first. */
  #listCuts(): Map<number, InstanceCut> {
    const { cuts } = this.#view
    const batchCuts = new Map<number, InstanceCut>()
    for (const { lodIndex, isMirrored } of this.#view.listDraws()) {
      if (lodIndex < FIRST_DEDICATED_LOD) break
      batchCuts.set(getBatchIndex(lodIndex, isMirrored), cuts[lodIndex] as InstanceCut)
    }
    const hasMirroredInstances = this.#viewSet.module.mirroredCount > 0
    for (let lodClass = LOD_CLASS_COUNT; lodClass > 0; lodClass--) {
      const cut = cuts[lodClass]
      if (!cut) continue
      if (hasMirroredInstances) batchCuts.set(getBatchIndex(lodClass, true), cut)
      batchCuts.set(getBatchIndex(lodClass, false), cut)
    }
    return batchCuts
  }

  #haveInputsChanged(inputs: CullInputs): boolean {
    const last = this.#lastInputs
    return (
      inputs.version !== last?.version ||
      inputs.instanceCount !== last.instanceCount ||
      inputs.cullsBackfaces !== last.cullsBackfaces ||
      inputs.cullsOccluded !== last.cullsOccluded
    )
  }

  #runPasses(inputs: CullInputs): void {
    const { camera, width, height } = this.#view
    const pyramid = this.#pyramid
    this.#lastInputs = inputs
    this.#needsReadback = true
    if (inputs.cullsOccluded) {
      pyramid.setCamera(camera)
      pyramid.resize(width, height)
    }
    this.#writeUniforms(inputs)
    const dispatch = {
      bindGroup: this.#getBindGroup(),
      instanceCount: Math.min(inputs.instanceCount, this.#viewSet.instanceSet.capacity),
      maxClusterCount: this.#cutPool.maxClusterCount,
    }
    if (!inputs.cullsOccluded) {
      this.#passes.run(CullPhase.SINGLE, dispatch)
      return
    }
    this.#passes.run(CullPhase.OCCLUDERS, dispatch)
    const occluderImage = pyramid.renderOccluders(this.#syncProxy(pyramid.occluderMaterial, undefined), camera)
    this.#passes.run(CullPhase.OCCLUSION_TEST, dispatch, occluderImage)
  }

  #writeUniforms({ cullsBackfaces }: CullInputs): void {
    const { materialCount } = this.#viewSet.asset
    const { width, height } = this.#view
    const { depthOffset } = this.#pyramid
    // These are the members of the shader's `Settings`, in order.
    this.#parameters.set([materialCount, Number(this.hasColors), Number(cullsBackfaces), depthOffset, width, height])
    this.#fixedBuffers.parameters.write(0, this.#parameters)
    this.#fixedBuffers.view.write(0, this.#view.viewUniforms())
  }

  #getCullBuffers(): CullBuffers {
    return { ...this.#fixedBuffers, cutPool: this.#cutPool.buffer, depthPyramid: this.#pyramid.buffer }
  }

  #getBindGroup(): GPUBindGroup {
    const binding = this.#binding
    if (binding?.buffers.cutPool === this.#cutPool.buffer && binding.buffers.depthPyramid === this.#pyramid.buffer)
      return binding.bindGroup
    const buffers = this.#getCullBuffers()
    this.#binding = { bindGroup: this.#passes.createBindGroup(buffers), buffers }
    return this.#binding.bindGroup
  }

  /** Makes the proxy draw every batch, for one material index or, if it is undefined, for all. */
  #syncProxy(material: Material, materialIndex: number | undefined): DrawProxy {
    const { mesh, asset } = this.#viewSet
    const lastMaterialIndex = materialIndex ?? asset.materialCount - 1
    const byteOffsets: number[] = []
    for (let i = materialIndex ?? 0; i <= lastMaterialIndex; i++) {
      for (const batchIndex of this.#cutPool.batchIndices)
        byteOffsets.push((i * INSTANCE_BATCH_COUNT + batchIndex) * INDIRECT_DRAW_WORDS * WORD_BYTES)
    }
    const proxy = this.#proxy
    proxy.geometry.setIndex(this.#cutPool.indexAttribute)
    proxy.geometry.setIndirect(this.indirectDraws, byteOffsets)
    proxy.sync(mesh, material)
    return proxy
  }

  #startReadback(): void {
    this.#needsReadback = false
    this.#renderer.getArrayBufferAsync(this.indirectDraws).then(
      (bytes) => {
        this.#reportedDraws = parseIndirectDraws(new Uint32Array(bytes))
        this.#viewSet.asset.notifyChange()
      },
      // The readback fails if the view has been disposed or the device has been lost, and then nobody needs the result.
      () => {},
    )
  }
}
