// Draws the batches of an instanced mesh with `renderBufferDirect`, so that any material works as on an `InstancedMesh`.
import {
  BackSide,
  type BufferAttribute,
  type Camera,
  DoubleSide,
  FrontSide,
  type GeometryGroup,
  type Material,
  type Object3D,
  type Scene,
  Vector3,
  type WebGLRenderer,
} from "three"
import type { RecordUpload } from "../bindings/instancing.ts"
import { INSTANCE_COLOR_FLOATS, INSTANCE_MATRIX_FLOATS } from "../bindings/layout.ts"
import { SKIP_DRAW_COUNT } from "../render/arena-geometry.ts"
import type { GpuBuffers, GpuResource } from "../render/gpu-buffers.ts"
import type { InstanceBackend, InstanceSource } from "../render/instance-backend.ts"
import { applyShadowBias, removeShadowBias } from "../render/shadow-bias.ts"
import {
  beginNodeInstancing,
  createBufferAttribute,
  createInterleavedView,
  endNodeInstancing,
  type InstanceLayout,
  markAsInstancedInterleaved,
  type WebGLAttribute,
} from "./three-internals.ts"
import { WebGLVertexStreams } from "./vertex-streams.ts"

const NEGATE_X = new Vector3(-1, 1, 1)

/** The layout for every material except a node material. */
const BUILT_IN_LAYOUT: InstanceLayout = {
  instanceMatrix: { offset: 0, itemSize: INSTANCE_MATRIX_FLOATS },
  instanceColor: { offset: INSTANCE_MATRIX_FLOATS, itemSize: INSTANCE_COLOR_FLOATS },
}

function isNodeMaterial(material: Material): boolean {
  return "isNodeMaterial" in material
}

/** Negates the mesh's x axis, which the records of mirrored instances require. A second call restores the matrices. */
function toggleMirroring(mesh: Object3D): void {
  mesh.matrixWorld.scale(NEGATE_X)
  mesh.modelViewMatrix.scale(NEGATE_X)
  mesh.normalMatrix.getNormalMatrix(mesh.modelViewMatrix)
}

/** The instance records of wasm/instancing/records.h. They are uploaded in the same way as an arena's vertices. */
class InstanceBuffer implements GpuResource {
  readonly arena: GpuBuffers
  readonly attribute: WebGLAttribute
  readonly #streams: WebGLVertexStreams
  /** Keyed by layout and first record. three.js detects a different attribute object, but not a changed offset. */
  #batchAttributes = new WeakMap<InstanceLayout, Map<number, Record<string, BufferAttribute>>>()

  constructor(gl: WebGL2RenderingContext, arena: GpuBuffers) {
    this.arena = arena
    this.attribute = createBufferAttribute(gl, gl.FLOAT, INSTANCE_MATRIX_FLOATS, 4)
    this.#streams = new WebGLVertexStreams(gl, { records: this.attribute })
    arena.resources.add(this)
  }

  get bytes(): number {
    return this.#streams.bytes
  }

  upload(records: RecordUpload): void {
    if (records.capacity !== undefined) {
      this.#batchAttributes = new WeakMap()
      markAsInstancedInterleaved(this.attribute, records.recordFloats)
    }
    this.#streams.upload(records)
  }

  /** Returns the arena's attributes, plus those of `layout` from `firstRecord` on. WebGL 2 has no base instance. */
  getBatchAttributes(layout: InstanceLayout, firstRecord: number): Record<string, BufferAttribute> {
    let attributesByRecord = this.#batchAttributes.get(layout)
    if (!attributesByRecord) {
      attributesByRecord = new Map()
      this.#batchAttributes.set(layout, attributesByRecord)
    }
    let attributes = attributesByRecord.get(firstRecord)
    if (attributes) return attributes
    const recordFloats = this.attribute.itemSize
    attributes = { ...this.arena.attributes }
    for (const [name, { offset, itemSize }] of Object.entries(layout)) {
      // A record has a color only if the mesh has an `instanceColor`.
      if (offset < recordFloats)
        attributes[name] = createInterleavedView(this.attribute, firstRecord * recordFloats + offset, itemSize)
    }
    attributesByRecord.set(firstRecord, attributes)
    return attributes
  }

  dispose(): void {
    if (this.arena.resources.delete(this)) this.#streams.dispose()
  }
}

/** Draws after the renderer's own draw of the mesh, which has computed the mesh's model-view and normal matrices. */
class WebGLInstanceBackend implements InstanceBackend {
  readonly #renderer: WebGLRenderer
  readonly #source: InstanceSource
  #instanceBuffer: InstanceBuffer | undefined

  constructor(renderer: WebGLRenderer, source: InstanceSource) {
    this.#renderer = renderer
    this.#source = source
  }

  canSelectOnGpu(): boolean {
    return false
  }

  /** The renderer registers only the buffers of a geometry in its render list, so this includes the instance buffer. */
  getGeometryAttributes(buffers: GpuBuffers): Record<string, BufferAttribute> {
    if (this.#instanceBuffer?.arena !== buffers) {
      this.#instanceBuffer?.dispose()
      this.#instanceBuffer = new InstanceBuffer(this.#renderer.getContext() as WebGL2RenderingContext, buffers)
      this.#source.module.invalidateRecords()
    }
    return { ...buffers.attributes, instances: this.#instanceBuffer.attribute }
  }

  beginDraw(material: Material): void {
    if (isNodeMaterial(material)) beginNodeInstancing(this.#renderer, this.#source.mesh, material)
  }

  endDraw(scene: Scene, camera: Camera, material: Material, group: GeometryGroup | null): void {
    const layout = isNodeMaterial(material)
      ? endNodeInstancing(this.#source.mesh, material, INSTANCE_MATRIX_FLOATS)
      : BUILT_IN_LAYOUT
    if (!this.#instanceBuffer) return
    const hasTwoPasses = material.transparent && material.side === DoubleSide && !material.forceSinglePass
    if (!hasTwoPasses) {
      this.#drawBatches(scene, camera, material, group, layout)
      return
    }
    // This repeats what the renderer does for such a material.
    for (const side of [BackSide, FrontSide]) {
      material.side = side
      material.needsUpdate = true
      this.#drawBatches(scene, camera, material, group, layout)
    }
    material.side = DoubleSide
  }

  endShadowDraw(lightCamera: Camera, depthMaterial: Material, group: GeometryGroup | null): void {
    const { mesh, boundView } = this.#source
    if (mesh.receiveShadow && boundView?.isShadow) applyShadowBias(mesh, boundView, lightCamera, depthMaterial)
    this.#drawBatches(null, lightCamera, depthMaterial, group, BUILT_IN_LAYOUT)
    removeShadowBias()
  }

  dispose(): void {
    this.#instanceBuffer?.dispose()
    this.#instanceBuffer = undefined
  }

  /** `scene` is null in a shadow pass, as in the renderer's own call. */
  #drawBatches(
    scene: Scene | null,
    camera: Camera,
    material: Material,
    group: GeometryGroup | null,
    layout: InstanceLayout,
  ): void {
    const { mesh, module, boundView } = this.#source
    const { geometry, count } = mesh
    const { attributes, buffers } = geometry
    const instanceBuffer = this.#instanceBuffer
    if (!boundView || !buffers || !instanceBuffer) return
    const records = module.stageRecords()
    if (records) instanceBuffer.upload(records)

    const draws = boundView.listDraws()
    try {
      for (let i = 0; i < draws.length; i++) {
        const { lodIndex, isMirrored, firstRecord, instanceCount } = draws[i]
        boundView.cuts[lodIndex]?.bindCut(geometry, buffers, "compact")
        if (geometry.drawRange.count === SKIP_DRAW_COUNT || group?.count === SKIP_DRAW_COUNT) continue
        geometry.attributes = instanceBuffer.getBatchAttributes(layout, firstRecord)
        mesh.count = instanceCount
        if (isMirrored) toggleMirroring(mesh)
        this.#renderer.renderBufferDirect(camera, scene as Scene, geometry, material, mesh, group as GeometryGroup)
        if (isMirrored) toggleMirroring(mesh)
      }
    } finally {
      geometry.attributes = attributes
      geometry.index = null
      mesh.count = count
    }
  }
}

export function createWebGLInstanceBackend(renderer: WebGLRenderer, source: InstanceSource): InstanceBackend {
  return new WebGLInstanceBackend(renderer, source)
}
