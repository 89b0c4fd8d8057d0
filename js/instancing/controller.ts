import { type Camera, type Color, type InstancedBufferAttribute, type InstancedMesh, Matrix4, type Ray } from "three"
import type { ViewHandle } from "../bindings/core.ts"
import { INSTANCE_COLOR_FLOATS, INSTANCE_MATRIX_FLOATS } from "../bindings/layout.ts"
import type { RenderAsset } from "../render/render-asset.ts"
import type { Renderer } from "../render/renderer-adapter.ts"
import type { Stats } from "../render/stats.ts"
import { createCpuOnlyAttribute } from "../webgl/three-internals.ts"
import { InstancedArenaGeometry, InstanceRenderer } from "./instance-renderer.ts"
import { InstanceSet } from "./instance-set.ts"
import type { ControlledMesh } from "./instance-view.ts"
import { InstanceViewSet } from "./instance-view-set.ts"
import type { InstancedStats } from "./settings.ts"
import { addInstanceStats } from "./stats.ts"

/** An instance that a ray may hit. */
export interface RaycastCandidate {
  instanceId: number
  /** A lower bound on the distance to any hit, in world units. */
  distance: number
  /** The product of the mesh's world matrix and the instance's matrix. */
  matrixWorld: Matrix4
  /** The core view of the cut that the instance is drawn with, or undefined if the instance is culled. */
  viewHandle: ViewHandle | undefined
}

function createIdentityMatrices(count: number): Float32Array {
  const matrices = new Float32Array(count * INSTANCE_MATRIX_FLOATS)
  for (let offset = 0; offset < matrices.length; offset += INSTANCE_MATRIX_FLOATS) {
    matrices[offset] = 1
    matrices[offset + 5] = 1
    matrices[offset + 10] = 1
    matrices[offset + 15] = 1
  }
  return matrices
}

/** Returns a copy that is truncated or padded with zeros to `capacity` instances. */
function copyAttribute({ array, itemSize }: InstancedBufferAttribute, capacity: number): InstancedBufferAttribute {
  const floats = new Float32Array(capacity * itemSize)
  floats.set(array.subarray(0, floats.length))
  return createCpuOnlyAttribute(floats, itemSize)
}

/** Implements the members of one `InstancedClusteredMesh` that concern its instances. */
export class InstanceController {
  readonly viewSet: InstanceViewSet
  readonly capacity: number
  readonly #mesh: ControlledMesh
  readonly #instanceSet: InstanceSet
  readonly #instanceRenderer: InstanceRenderer

  /** Replaces the `geometry`, `instanceMatrix` and `count` of `mesh`, and installs its render callbacks. */
  constructor(mesh: ControlledMesh, renderAsset: RenderAsset, capacity: number, wasmInstance: WebAssembly.Instance) {
    const { asset } = renderAsset
    const geometry = new InstancedArenaGeometry(asset.box, asset.materialCount)
    mesh.geometry = geometry
    mesh.instanceMatrix = createCpuOnlyAttribute(createIdentityMatrices(capacity), INSTANCE_MATRIX_FLOATS)
    mesh.count = capacity
    this.capacity = capacity
    this.#mesh = mesh
    this.#instanceSet = new InstanceSet(wasmInstance, capacity, asset)
    this.viewSet = new InstanceViewSet(mesh, renderAsset, this.#instanceSet)
    this.#instanceRenderer = new InstanceRenderer(this.viewSet, geometry)
    this.#instanceRenderer.installCallbacks()
  }

  update(camera: Camera, renderer: Renderer): void {
    this.#instanceRenderer.update(camera, renderer)
  }

  setMatrixAt(instanceId: number, matrix: Matrix4): void {
    matrix.toArray(this.#mesh.instanceMatrix.array, instanceId * INSTANCE_MATRIX_FLOATS)
    this.#instanceSet.matrices.markDirty(instanceId)
  }

  /** The first call makes all other instances white. */
  setColorAt(instanceId: number, color: Color): void {
    const mesh = this.#mesh
    if (!mesh.instanceColor) {
      const colors = new Float32Array(mesh.instanceMatrix.count * INSTANCE_COLOR_FLOATS).fill(1)
      mesh.instanceColor = createCpuOnlyAttribute(colors, INSTANCE_COLOR_FLOATS)
    }
    color.toArray(mesh.instanceColor.array, instanceId * INSTANCE_COLOR_FLOATS)
    this.#instanceSet.colors.markDirty(instanceId)
  }

  /** Copies the matrices, colors and count of `source`, up to this mesh's capacity. */
  copyInstances(source: Pick<InstancedMesh, "count" | "instanceMatrix" | "instanceColor">): void {
    const mesh = this.#mesh
    mesh.instanceMatrix = copyAttribute(source.instanceMatrix, this.capacity)
    mesh.instanceColor = source.instanceColor && copyAttribute(source.instanceColor, this.capacity)
    mesh.count = Math.min(source.count, this.capacity)
  }

  /** Adds the counts of all drawn instances to `assetStats`, which must have been read without a view. */
  addStats(assetStats: Stats): InstancedStats {
    return addInstanceStats(assetStats, this.viewSet)
  }

  /** Yields the instances whose bounding spheres a world-space ray enters within the distance `far`, nearest first. */
  *listInstancesAlongRay(ray: Ray, far: number): Generator<RaycastCandidate> {
    const mesh = this.#mesh
    this.#instanceSet.sync(mesh)
    for (const { instanceId, minDistance } of this.#instanceSet.raycast(ray, mesh.matrixWorld)) {
      if (minDistance > far) return
      const matrixWorld = new Matrix4().fromArray(mesh.instanceMatrix.array, instanceId * INSTANCE_MATRIX_FLOATS)
      matrixWorld.premultiply(mesh.matrixWorld)
      const viewHandle = this.viewSet.mainView?.getInstanceCut(instanceId)?.handle
      yield { instanceId, distance: minDistance, matrixWorld, viewHandle }
    }
  }

  /** Frees the renderer's instance buffers. The caller then disposes the geometry and `viewSet`. */
  dispose(): void {
    this.#instanceRenderer.dispose()
  }
}
