// The wrapper of the instancing module, whose exports are in wasm/bindings/instancing_exports.c.
import type { UploadBatch } from "./core-structs.ts"
import { type CameraDef, getCoordinates, type Point, type RayDef, writeCamera, writeRay } from "./geometry.ts"
import * as layout from "./layout.ts"
import type { Address, MemoryView } from "./memory-view.ts"
import { type CommonExports, WasmInstance } from "./wasm-instance.ts"

interface InstancingExports extends CommonExports {
  createInstanceSet(capacity: number, meshBounds: Address, groupErrors: Address, errorCount: number): Address
  writeMatrices(firstId: number, count: number, matrices: Address): void
  writeColors(firstId: number, count: number, colors: Address): void
  removeColors(): void
  setActiveCount(activeCount: number): void
  getMirroredCount(): number
  createInstanceView(): Address
  destroyInstanceView(view: Address): void
  selectInstances(view: Address, def: Address): number
  reselectInstances(view: Address, minProjectedSize: number): void
  getLodIndex(view: Address, instanceId: number): number
  listDraws(view: Address): Address
  getViewUniforms(view: Address): Address
  invalidateRecords(): void
  stageRecords(): Address
  raycastInstances(ray: Address): Address
}

export type InstanceViewHandle = Address

export interface InstanceSetDef {
  capacity: number
  /** The bounding sphere of the untransformed mesh. */
  meshBounds: { readonly center: Point; readonly radius: number }
  /** The simplification errors of the loaded groups, which include those near the root. */
  groupErrors: Float32Array
}

/** wasm/instancing/lod_table.h documents these. The arrays are copies. */
export interface LodTable {
  readonly maxProjectedSizes: Float32Array
  readonly classLookup: Uint8Array
}

/** `InstanceViewDef` in wasm/instancing/instance_view.h documents these. Per-frame callers should reuse one object. */
export interface InstanceViewSettings {
  worldToViewer: ArrayLike<number>
  errorPx: number
  minRadiusPx: number
  minDistance: number
  maxDistance: number
  minProjectedSize: number
  drawsOutsideFrustum: boolean
  isShadowCaster: boolean
  isShadowReceiver: boolean
}

/** The draw call of one non-empty batch. */
export interface InstanceDraw {
  /** An LOD class from 1 to `LOD_CLASS_COUNT`, or a dedicated cut from `FIRST_DEDICATED_LOD`. */
  lodIndex: number
  isMirrored: boolean
  /** The index of the batch's first record in the instance buffer. */
  firstRecord: number
  instanceCount: number
  /** For a dedicated cut, its only instance. */
  firstInstanceId: number
}

/** An update of the instance buffer. Its elements are records: a matrix, followed by a color if the set has colors. */
export interface RecordUpload extends UploadBatch {
  recordFloats: number
}

/** An instance whose bounding sphere a ray intersects. */
export interface InstanceHit {
  instanceId: number
  /** A lower bound on the distance at which the ray enters the sphere. */
  minDistance: number
}

const FLOAT_BYTES = Float32Array.BYTES_PER_ELEMENT

function readLodTable(memory: MemoryView, address: Address): LodTable {
  const firstSize = (address + layout.LOD_TABLE_MAX_PROJECTED_SIZES) / FLOAT_BYTES
  const firstClass = address + layout.LOD_TABLE_CLASS_LOOKUP
  return {
    maxProjectedSizes: memory.float32.slice(firstSize, firstSize + layout.LOD_CLASS_COUNT + 1),
    classLookup: memory.uint8.slice(firstClass, firstClass + layout.LOD_LOOKUP_LENGTH),
  }
}

function writeViewDef(memory: MemoryView, address: Address, camera: CameraDef, settings: InstanceViewSettings): void {
  memory.setFloat64s(address, layout.INSTANCE_VIEW_DEF_WORLD_TO_VIEW, camera.viewMatrix)
  writeCamera(memory, address + layout.INSTANCE_VIEW_DEF_CAMERA, camera)
  memory.setFloat64s(address, layout.INSTANCE_VIEW_DEF_WORLD_TO_VIEWER, settings.worldToViewer)
  memory.setFloat32(address, layout.INSTANCE_VIEW_DEF_ERROR_PX, settings.errorPx)
  memory.setFloat32(address, layout.INSTANCE_VIEW_DEF_MIN_RADIUS_PX, settings.minRadiusPx)
  memory.setFloat32(address, layout.INSTANCE_VIEW_DEF_MIN_DISTANCE, settings.minDistance)
  memory.setFloat32(address, layout.INSTANCE_VIEW_DEF_MAX_DISTANCE, settings.maxDistance)
  memory.setFloat32(address, layout.INSTANCE_VIEW_DEF_MIN_PROJECTED_SIZE, settings.minProjectedSize)
  memory.setBool(address, layout.INSTANCE_VIEW_DEF_DRAWS_OUTSIDE_FRUSTUM, settings.drawsOutsideFrustum)
  memory.setBool(address, layout.INSTANCE_VIEW_DEF_IS_SHADOW_CASTER, settings.isShadowCaster)
  memory.setBool(address, layout.INSTANCE_VIEW_DEF_IS_SHADOW_RECEIVER, settings.isShadowReceiver)
}

function readDraw(memory: MemoryView, address: Address, target: InstanceDraw): void {
  target.lodIndex = memory.getUint32(address, layout.INSTANCE_DRAW_LOD_INDEX)
  target.isMirrored = memory.getBool(address, layout.INSTANCE_DRAW_IS_MIRRORED)
  target.firstRecord = memory.getUint32(address, layout.INSTANCE_DRAW_FIRST_RECORD)
  target.instanceCount = memory.getUint32(address, layout.INSTANCE_DRAW_INSTANCE_COUNT)
  target.firstInstanceId = memory.getUint32(address, layout.INSTANCE_DRAW_FIRST_INSTANCE_ID)
}

function readRecordUpload(memory: MemoryView, address: Address): RecordUpload {
  const recordFloats = memory.getUint32(address, layout.RECORD_UPLOAD_RECORD_FLOATS)
  const isReallocated = memory.getBool(address, layout.RECORD_UPLOAD_IS_REALLOCATED)
  const floats = address + layout.RECORD_UPLOAD_FLOATS
  return {
    capacity: isReallocated ? memory.getUint32(address, layout.RECORD_UPLOAD_RECORD_CAPACITY) : undefined,
    retainedRegions: memory.viewArrayAsUint32(
      address + layout.RECORD_UPLOAD_RETAINED_REGIONS,
      layout.COPY_REGION_BYTES,
    ),
    count: memory.getArrayCount(floats) / recordFloats,
    bytes: memory.viewArrayAsUint8(floats, FLOAT_BYTES),
    uploadedRegions: memory.viewArrayAsUint32(
      address + layout.RECORD_UPLOAD_UPLOADED_REGIONS,
      layout.COPY_REGION_BYTES,
    ),
    recordFloats,
  }
}

/** One wasm instance of the instancing module, which culls the instances of one mesh and selects their LODs. */
export class InstancingModule {
  readonly lodTable: LodTable
  readonly #instance: WasmInstance<InstancingExports>
  readonly #exports: InstancingExports
  /** `listDraws` reuses the objects in `#drawPool` and returns `#draws`. */
  readonly #drawPool: InstanceDraw[] = []
  readonly #draws: InstanceDraw[] = []

  /** `wasmInstance` must be unused. All matrices are initially zero, which hides the instances. */
  constructor(wasmInstance: WebAssembly.Instance, { capacity, meshBounds, groupErrors }: InstanceSetDef) {
    this.#instance = new WasmInstance(wasmInstance)
    this.#exports = this.#instance.exports
    const errors = this.#writeFloats(groupErrors)
    const { memory, argumentBlock } = this.#instance
    memory.setFloat32s(argumentBlock, layout.INSTANCE_SPHERE_CENTER, getCoordinates(meshBounds.center))
    memory.setFloat32(argumentBlock, layout.INSTANCE_SPHERE_RADIUS, meshBounds.radius)
    const lodTable = this.#exports.createInstanceSet(capacity, argumentBlock, errors, groupErrors.length)
    this.lodTable = readLodTable(this.#instance.memory, lodTable)
  }

  /** The number of instances whose matrix has a negative determinant. */
  get mirroredCount(): number {
    return this.#exports.getMirroredCount()
  }

  /** Sets the matrices of consecutive instances. An unchanged matrix costs only a comparison. */
  writeMatrices(firstId: number, matrices: ArrayLike<number>): void {
    this.#exports.writeMatrices(firstId, matrices.length / layout.INSTANCE_MATRIX_FLOATS, this.#writeFloats(matrices))
  }

  /** Sets the colors of consecutive instances. The first call adds a color to every record. */
  writeColors(firstId: number, colors: ArrayLike<number>): void {
    this.#exports.writeColors(firstId, colors.length / layout.INSTANCE_COLOR_FLOATS, this.#writeFloats(colors))
  }

  removeColors(): void {
    this.#exports.removeColors()
  }

  /** Hides the instances whose ID is `activeCount` or higher. */
  setActiveCount(activeCount: number): void {
    this.#exports.setActiveCount(activeCount)
  }

  createView(): InstanceViewHandle {
    return this.#exports.createInstanceView()
  }

  destroyView(view: InstanceViewHandle): void {
    this.#exports.destroyInstanceView(view)
  }

  /** Culls the instances and selects their LODs. Returns false if no input has changed since the view's last selection. */
  selectInstances(view: InstanceViewHandle, camera: CameraDef, settings: InstanceViewSettings): boolean {
    const { memory, argumentBlock } = this.#instance
    writeViewDef(memory, argumentBlock, camera, settings)
    return this.#exports.selectInstances(view, argumentBlock) !== 0
  }

  /** Repeats the view's last selection with a different `minProjectedSize`. */
  reselectInstances(view: InstanceViewHandle, minProjectedSize: number): void {
    this.#exports.reselectInstances(view, minProjectedSize)
  }

  /** Returns the LOD index of an instance, even if it is below `minProjectedSize`, or 0 if it is culled. */
  getLodIndex(view: InstanceViewHandle, instanceId: number): number {
    return this.#exports.getLodIndex(view, instanceId)
  }

  /** Returns the view's draw calls, finest first. The next call overwrites the array and its elements. */
  listDraws(view: InstanceViewHandle): readonly InstanceDraw[] {
    const array = this.#exports.listDraws(view)
    const { memory } = this.#instance
    const items = memory.getArrayItems(array)
    const drawCount = memory.getArrayCount(array)
    for (let i = 0; i < drawCount; i++) {
      this.#drawPool[i] ??= { lodIndex: 0, isMirrored: false, firstRecord: 0, instanceCount: 0, firstInstanceId: 0 }
      readDraw(memory, items + i * layout.INSTANCE_DRAW_BYTES, this.#drawPool[i])
      this.#draws[i] = this.#drawPool[i]
    }
    this.#draws.length = drawCount
    return this.#draws
  }

  /** Returns the bytes of the view's `InstanceViewUniforms`, which are valid until the next call. */
  viewUniforms(view: InstanceViewHandle): Uint8Array<ArrayBuffer> {
    const uniforms = this.#exports.getViewUniforms(view)
    return this.#instance.memory.uint8.subarray(uniforms, uniforms + layout.INSTANCE_VIEW_UNIFORMS_BYTES)
  }

  /** Makes the next `stageRecords` fill an empty buffer. Call it when the instance buffer has been replaced. */
  invalidateRecords(): void {
    this.#exports.invalidateRecords()
  }

  /** Returns the changes to the instance buffer, or undefined if there are none. It may change any `firstRecord`. */
  stageRecords(): RecordUpload | undefined {
    const upload = this.#exports.stageRecords()
    return upload ? readRecordUpload(this.#instance.memory, upload) : undefined
  }

  /** Returns the instances whose bounding spheres intersect a ray in the mesh's local space, unsorted. */
  raycastInstances(ray: RayDef): InstanceHit[] {
    const { argumentBlock } = this.#instance
    writeRay(this.#instance.memory, argumentBlock, ray)
    const array = this.#exports.raycastInstances(argumentBlock)
    const { memory } = this.#instance
    return Array.from({ length: memory.getArrayCount(array) }, (_, i) => {
      const hit = memory.getArrayItems(array) + i * layout.INSTANCE_HIT_BYTES
      return {
        instanceId: memory.getUint32(hit, layout.INSTANCE_HIT_INSTANCE_ID),
        minDistance: memory.getFloat32(hit, layout.INSTANCE_HIT_MIN_DISTANCE),
      }
    })
  }

  /** Copies `floats` to the input buffer and returns their address. */
  #writeFloats(floats: ArrayLike<number>): Address {
    const address = this.#exports.reserveInput(floats.length * FLOAT_BYTES)
    this.#instance.memory.float32.set(floats, address / FLOAT_BYTES)
    return address
  }
}
