import { type Matrix4, type Ray, Sphere, Vector3 } from "three"
import { type InstanceHit, InstancingModule } from "../bindings/instancing.ts"
import { INSTANCE_COLOR_FLOATS, INSTANCE_MATRIX_FLOATS, MIN_DEDICATED_PROJECTED_SIZE } from "../bindings/layout.ts"
import type { InstancedRenderableMesh } from "../render/instance-backend.ts"
import type { Asset } from "../streaming/asset.ts"
import { AttributeSync } from "./attribute-sync.ts"

/** The instances of one mesh in the wasm module. */
export class InstanceSet {
  readonly module: InstancingModule
  readonly capacity: number
  /** The bounding sphere of the untransformed mesh. */
  readonly meshBounds: Sphere
  /** The finest LOD class whose instances are all too small for a dedicated cut, or 1 if there is none. */
  readonly lastSmallClass: number
  readonly matrices: AttributeSync
  readonly colors: AttributeSync

  constructor(wasmInstance: WebAssembly.Instance, capacity: number, asset: Asset) {
    const meshBounds = asset.box.getBoundingSphere(new Sphere())
    const groupErrors = asset.core.getGroupErrors(asset.handle)
    const module = new InstancingModule(wasmInstance, { capacity, meshBounds, groupErrors })
    this.module = module
    this.capacity = capacity
    this.meshBounds = meshBounds
    const { maxProjectedSizes } = module.lodTable
    const lastSmallClass = maxProjectedSizes.map((size) => Number(size <= MIN_DEDICATED_PROJECTED_SIZE)).lastIndexOf(1)
    this.lastSmallClass = Math.max(lastSmallClass, 1)
    this.matrices = new AttributeSync(capacity, INSTANCE_MATRIX_FLOATS, module.writeMatrices.bind(module))
    this.colors = new AttributeSync(capacity, INSTANCE_COLOR_FLOATS, module.writeColors.bind(module))
  }

  /** Writes the mesh's count and its changed matrices and colors to the module. */
  sync({ count, instanceMatrix, instanceColor }: InstancedRenderableMesh): void {
    this.module.setActiveCount(Math.min(Math.max(count, 0), this.capacity))
    this.matrices.sync(instanceMatrix)
    if (instanceColor) {
      this.colors.sync(instanceColor)
    } else if (this.colors.hasAttribute) {
      this.colors.detach()
      this.module.removeColors()
    }
  }

  /** Returns the instances whose bounding spheres `worldRay` intersects, nearest first. Distances are in world units. */
  raycast(worldRay: Ray, meshMatrixWorld: Matrix4): InstanceHit[] {
    const localRay = worldRay.clone().applyMatrix4(meshMatrixWorld.clone().invert())
    const worldPerLocalUnit = localRay.at(1, new Vector3()).applyMatrix4(meshMatrixWorld).distanceTo(worldRay.origin)
    const hits = this.module.raycastInstances(localRay)
    for (const hit of hits) hit.minDistance *= worldPerLocalUnit
    return hits.sort((a, b) => a.minDistance - b.minDistance)
  }
}
