import type { RenderableMesh } from "../render/view.ts"

/** Returns an object that has its own `fields`, and reads the current value of every other field from `base`. */
export function createOverlay<Base extends object>(base: Base, fields: Partial<Base>): Base {
  return Object.create(base, Object.getOwnPropertyDescriptors(fields))
}

/** Returns an overlay of `mesh` that a `View` can use in place of the mesh. */
export function createMeshOverlay(mesh: RenderableMesh, fields: Partial<RenderableMesh>): RenderableMesh {
  // The mesh's getter reads a private field, so it must run with the mesh itself as `this`.
  return Object.defineProperty(createOverlay(mesh, fields), "errorScale", { get: () => mesh.errorScale })
}
