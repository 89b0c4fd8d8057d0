// Encodes and submits the compute passes of cull-shader.ts. All meshes on a device share the pipelines.
import { MAX_DEDICATED_CUTS } from "../bindings/layout.ts"
import {
  BUFFER_NAMES,
  type BufferName,
  CULL_SHADER,
  type CullPhase,
  UNIFORM_BUFFER_COUNT,
  WORKGROUP_SIZE,
} from "./cull-shader.ts"
import { getTileSizePx, PYRAMID_LEVEL_COUNT, REDUCTION_WORKGROUP_SIZE } from "./depth-pyramid.ts"
import type { DeviceBuffer } from "./device-buffer.ts"
import { prependToNextSubmit } from "./three-internals.ts"

/** The value of `GPUShaderStage.COMPUTE`, which is undefined in a browser without WebGPU. */
const COMPUTE_STAGE = 0x4

/** Besides three uniform buffers, the shader binds eight storage buffers, the most that every device supports. */
export type CullBuffers = Record<BufferName, DeviceBuffer>

/** The buffers and thread counts for one view. */
export interface CullDispatch {
  bindGroup: GPUBindGroup
  instanceCount: number
  /** The number of clusters in the largest dedicated cut. */
  maxClusterCount: number
}

interface PhasePipelines {
  classifyInstances: GPUComputePipeline
  writeDraws: GPUComputePipeline
  gatherInstances: GPUComputePipeline
  cullClusters: GPUComputePipeline
}

const passesByDevice = new WeakMap<GPUDevice, CullPasses>()

function dispatchThreads(pass: GPUComputePassEncoder, pipeline: GPUComputePipeline, width: number, height = 1): void {
  pass.setPipeline(pipeline)
  pass.dispatchWorkgroups(Math.ceil(width / WORKGROUP_SIZE), height)
}

export class CullPasses {
  readonly #device: GPUDevice
  readonly #module: GPUShaderModule
  readonly #bufferLayout: GPUBindGroupLayout
  readonly #imageLayout: GPUBindGroupLayout
  /** Indexed by `CullPhase`. Pipelines are compiled on first use. */
  readonly #phasePipelines: PhasePipelines[] = []
  /** Indexed by pyramid level. */
  readonly #reductionPipelines: GPUComputePipeline[] = []

  static getShared(device: GPUDevice): CullPasses {
    const passes = passesByDevice.get(device) ?? new CullPasses(device)
    passesByDevice.set(device, passes)
    return passes
  }

  private constructor(device: GPUDevice) {
    this.#device = device
    this.#module = device.createShaderModule({ label: "Theia instance culling", code: CULL_SHADER })
    this.#bufferLayout = device.createBindGroupLayout({
      entries: BUFFER_NAMES.map((_, binding) => ({
        binding,
        visibility: COMPUTE_STAGE,
        buffer: { type: binding < UNIFORM_BUFFER_COUNT ? "uniform" : "storage" },
      })),
    })
    this.#imageLayout = device.createBindGroupLayout({
      entries: [{ binding: 0, visibility: COMPUTE_STAGE, texture: { sampleType: "unfilterable-float" } }],
    })
  }

  createBindGroup(buffers: CullBuffers): GPUBindGroup {
    const entries = BUFFER_NAMES.map((name, binding) => ({ binding, resource: { buffer: buffers[name].buffer } }))
    return this.#device.createBindGroup({ layout: this.#bufferLayout, entries })
  }

  /** Runs the passes before the next submit. `CullPhase.OCCLUSION_TEST` requires `occluderImage`. */
  run(phase: CullPhase, { bindGroup, instanceCount, maxClusterCount }: CullDispatch, occluderImage?: GPUTexture): void {
    const pipelines = this.#getPhasePipelines(phase)
    const encoder = this.#device.createCommandEncoder()
    const pass = encoder.beginComputePass()
    pass.setBindGroup(0, bindGroup)
    if (occluderImage) this.#buildPyramid(pass, occluderImage)
    dispatchThreads(pass, pipelines.classifyInstances, instanceCount)
    dispatchThreads(pass, pipelines.writeDraws, 1)
    dispatchThreads(pass, pipelines.gatherInstances, instanceCount)
    const dedicatedBatchCount = 2 * MAX_DEDICATED_CUTS
    if (maxClusterCount > 0) dispatchThreads(pass, pipelines.cullClusters, maxClusterCount, dedicatedBatchCount)
    pass.end()
    prependToNextSubmit(this.#device.queue, encoder.finish())
  }

  #getPhasePipelines(phase: CullPhase): PhasePipelines {
    this.#phasePipelines[phase] ??= {
      classifyInstances: this.#createPipeline("classifyInstances", { PHASE: phase }),
      writeDraws: this.#createPipeline("writeDraws"),
      gatherInstances: this.#createPipeline("gatherInstances"),
      cullClusters: this.#createPipeline("cullClusters", { PHASE: phase }),
    }
    return this.#phasePipelines[phase]
  }

  #createPipeline(
    entryPoint: string,
    constants: Record<string, number> = {},
    bindGroupLayouts = [this.#bufferLayout],
  ): GPUComputePipeline {
    const layout = this.#device.createPipelineLayout({ bindGroupLayouts })
    return this.#device.createComputePipeline({ layout, compute: { module: this.#module, entryPoint, constants } })
  }

  #buildPyramid(pass: GPUComputePassEncoder, occluderImage: GPUTexture): void {
    const entries = [{ binding: 0, resource: occluderImage.createView() }]
    pass.setBindGroup(1, this.#device.createBindGroup({ layout: this.#imageLayout, entries }))
    for (let level = 0; level < PYRAMID_LEVEL_COUNT; level++) {
      this.#reductionPipelines[level] ??= this.#createPipeline("reduceDepth", { LEVEL: level }, [
        this.#bufferLayout,
        this.#imageLayout,
      ])
      const workgroupPx = REDUCTION_WORKGROUP_SIZE * getTileSizePx(level)
      pass.setPipeline(this.#reductionPipelines[level])
      pass.dispatchWorkgroups(
        Math.ceil(occluderImage.width / workgroupPx),
        Math.ceil(occluderImage.height / workgroupPx),
      )
    }
  }
}
