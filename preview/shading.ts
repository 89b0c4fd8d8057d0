// Selects the mesh's materials: the build's own, or one of the inspection modes.
import {
  BackSide,
  Color,
  DoubleSide,
  FrontSide,
  type Material,
  MeshBasicMaterial,
  MeshNormalMaterial,
  MeshStandardMaterial,
} from "three"
import { MAP_NAMES } from "../js/format/manifest.ts"
import type { ClusteredMesh, DebugColour } from "../js/index.ts"

export const SHADINGS = ["materials", "clusters", "levels", "clay", "normals", "wireframe"] as const
export type ShadingName = (typeof SHADINGS)[number]

const DEBUG_COLORS: Partial<Record<ShadingName, DebugColour>> = { clusters: 1, levels: 2 }

/** Returns whether `material` is the default white of a source without materials or vertex colors. */
function isDefaultMaterial(material: Material | Material[]): boolean {
  if (!(material instanceof MeshStandardMaterial) || material.vertexColors || material.transparent) return false
  return !material.name && material.color.equals(new Color()) && MAP_NAMES.every((name) => !material[name])
}

export class Shading {
  name: ShadingName = "materials"
  twoSided = false
  readonly #mesh: ClusteredMesh
  readonly #materials: Partial<Record<ShadingName, Material | Material[]>>
  readonly #originalSides: Map<Material, Material["side"]>
  /** While a section is on, this clone draws the back faces in a distinct color. */
  #backFaceMesh: ClusteredMesh | undefined
  readonly #backFaceMaterial = new MeshStandardMaterial({ color: 0xa8402e, side: BackSide })

  constructor(mesh: ClusteredMesh) {
    const own = [mesh.material].flat()
    const side = (own.find((material) => material.side === DoubleSide) ?? own[0]).side
    const clay = new MeshStandardMaterial({ color: 0xb9ad99, roughness: 0.55, side })
    // An unlit material has baked lighting, so it is not tone mapped.
    for (const material of own) material.toneMapped = !(material instanceof MeshBasicMaterial)
    this.#mesh = mesh
    this.#materials = {
      materials: isDefaultMaterial(mesh.material) ? clay : mesh.material,
      clay,
      normals: new MeshNormalMaterial({ side }),
      wireframe: new MeshBasicMaterial({ color: 0xb9c4d6, wireframe: true, side }),
    }
    const all = Object.values(this.#materials).flat()
    this.#originalSides = new Map(all.map((material) => [material, material.side]))
  }

  selectNext(): void {
    this.name = SHADINGS[(SHADINGS.indexOf(this.name) + 1) % SHADINGS.length]
  }

  applyToMesh(hasSection: boolean): void {
    const mesh = this.#mesh
    mesh.debugColour = DEBUG_COLORS[this.name] ?? 0
    mesh.material = this.#materials[this.name] ?? mesh.material
    for (const [material, originalSide] of this.#originalSides) {
      const defaultSide = hasSection ? FrontSide : originalSide
      const side = this.twoSided ? DoubleSide : defaultSide
      if (material.side !== side) Object.assign(material, { side, needsUpdate: true })
    }
    if (!hasSection || this.twoSided || this.name === "wireframe") this.dispose()
    else this.#showBackFaces()
  }

  #showBackFaces(): void {
    const mesh = this.#mesh
    if (!this.#backFaceMesh) {
      this.#backFaceMesh = mesh.clone(false)
      this.#backFaceMesh.addEventListener("change", () => mesh.dispatchEvent({ type: "change" }))
      mesh.parent?.add(this.#backFaceMesh)
    }
    Object.assign(this.#backFaceMesh.copy(mesh, false), { material: this.#backFaceMaterial, debugColour: 0 })
  }

  dispose(): void {
    this.#backFaceMesh?.removeFromParent().dispose()
    this.#backFaceMesh = undefined
  }
}
