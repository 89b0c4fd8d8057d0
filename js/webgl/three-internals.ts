// The workarounds that depend on private state or undocumented behavior of three.js's WebGLRenderer.
// smoke/three-internals.test.js checks each of them with the oldest and the newest supported revision.
import {
  type BufferAttribute,
  type BufferGeometry,
  type Camera,
  GLBufferAttribute,
  InstancedBufferAttribute,
  type InstancedMesh,
  type InterleavedBufferAttribute,
  type Material,
  Mesh,
  MeshBasicMaterial,
  type Texture,
  type WebGLRenderer,
} from "three"

/** An attribute that exists only as a WebGL buffer. */
export type WebGLAttribute = GLBufferAttribute & BufferAttribute

/**
 * Creates an empty attribute for which three.js keeps no array. Integer elements of 1 or 2 bytes are normalized.
 *
 * Required by all revisions: the types accept a `GLBufferAttribute` only for custom shader inputs, but the renderer
 * also draws from one as a built-in attribute or an index, and reads its `normalized` field. `WebGLNodesHandler` infers
 * the GLSL type of an attribute from the class of its `array`, so a float attribute has an empty one.
 */
export function createBufferAttribute(
  gl: WebGL2RenderingContext,
  type: number,
  itemSize: number,
  elementBytes: 1 | 2 | 4,
): WebGLAttribute {
  const attribute = new GLBufferAttribute(gl.createBuffer(), type, itemSize, elementBytes, 0) as WebGLAttribute
  attribute.normalized = elementBytes < 4
  if (type === gl.FLOAT) attribute.array = new Float32Array(0)
  return attribute
}

/**
 * Gives an index attribute an `array` that is computed on demand.
 *
 * Required by all revisions: the renderer builds the line index of a wireframe from `index.array`.
 */
export function defineLazyArray(index: WebGLAttribute, readIndices: () => Uint32Array): void {
  Object.defineProperty(index, "array", { get: readIndices })
}

/**
 * Makes the renderer register the attributes of `geometry` during a render, by nesting a render that draws nothing, in
 * the way that a mirror nests one.
 *
 * Required by all revisions: the renderer registers attributes only while it builds a render list, and only once for
 * each geometry and value of `info.render.frame`. r159 and r169 increment that counter after building the list, so it
 * is incremented here beforehand.
 */
export function registerAttributesDuringRender(
  renderer: WebGLRenderer,
  geometry: BufferGeometry,
  camera: Camera,
): void {
  const proxyMesh = new Mesh(geometry, new MeshBasicMaterial({ visible: false }))
  proxyMesh.frustumCulled = false
  // The nested render must not recompute the matrices of the application's camera.
  const proxyCamera: Camera = Object.create(camera)
  proxyCamera.matrixWorldAutoUpdate = false

  const { autoClear, info, xr } = renderer
  const { autoReset } = info
  const isXrEnabled = xr.enabled
  renderer.autoClear = false
  info.autoReset = false
  xr.enabled = false
  info.render.frame++
  renderer.render(proxyMesh, proxyCamera)
  renderer.autoClear = autoClear
  info.autoReset = autoReset
  xr.enabled = isXrEnabled
}

/**
 * Makes the renderer bind `webglTexture` wherever a uniform refers to `texture`, which must never be uploaded.
 *
 * Required by the revisions without `ExternalTexture`, which include r159 and r169. It works in the later ones too.
 */
export function setWebGLTexture(
  renderer: WebGLRenderer,
  texture: Texture,
  webglTexture: WebGLTexture | undefined,
): void {
  const properties = renderer.properties.get(texture) as { __webglTexture: WebGLTexture | undefined }
  properties.__webglTexture = webglTexture
}

/**
 * Makes `attribute` usable as an `InstancedInterleavedBuffer` with `stride` floats for each instance.
 *
 * Required by all revisions: there is no interleaved or instanced variant of `GLBufferAttribute`, and the renderer
 * distinguishes the classes by these flags.
 */
export function markAsInstancedInterleaved(attribute: WebGLAttribute, stride: number): void {
  Object.assign(attribute, {
    itemSize: stride,
    stride,
    meshPerAttribute: 1,
    isInterleavedBuffer: true,
    isInstancedInterleavedBuffer: true,
  })
}

/** Returns the equivalent of an `InterleavedBufferAttribute` for a buffer of `markAsInstancedInterleaved`. */
export function createInterleavedView(data: WebGLAttribute, offset: number, itemSize: number): BufferAttribute {
  return { isInterleavedBufferAttribute: true, data, offset, itemSize, normalized: false } as unknown as BufferAttribute
}

/**
 * Returns an attribute that the renderer never uploads, because the flag marks it as being on the GPU already.
 *
 * Required by all revisions: the renderer uploads the entire `instanceMatrix` and `instanceColor` of every
 * `InstancedMesh`, even if the geometry supplies attributes with those names.
 */
export function createCpuOnlyAttribute(array: Float32Array, itemSize: number): InstancedBufferAttribute {
  return Object.assign(new InstancedBufferAttribute(array, itemSize), { isGLBufferAttribute: true })
}

/** The offset and the size, in floats, of the part of an instance record that each shader attribute reads, by name. */
export type InstanceLayout = Record<string, { offset: number; itemSize: number }>

type InstanceAttributes = Pick<InstancedMesh, "geometry" | "instanceMatrix" | "instanceColor">

/** The matrices of this many instances exceed the uniform buffer limit of any device. */
const OVERSIZED_INSTANCE_COUNT = 2 ** 30

/** Meshes that share a material share its programs, but only the mesh that compiles one receives its attributes. */
const nodeInstanceLayouts = new WeakMap<Material, InstanceLayout>()

/**
 * Makes a node material that is compiled before the next `endNodeInstancing` read instances from vertex attributes.
 *
 * Required by the revisions with `WebGLNodesHandler`: the material ignores the geometry's `instanceMatrix`. It reads
 * the mesh's from a uniform buffer if `count` matrices fit in one, and a batch cannot start at an offset in that.
 */
export function beginNodeInstancing(renderer: WebGLRenderer, mesh: InstanceAttributes, material: Material): void {
  // This releases a program that `renderer.compile` has built for the uniform buffer.
  if (!nodeInstanceLayouts.has(material) && renderer.properties.has(material)) material.dispose()
  Object.assign(mesh.instanceMatrix, { count: OVERSIZED_INSTANCE_COUNT })
}

/**
 * Undoes `beginNodeInstancing`, and returns the layout for `material`. The color is at `colorOffset` in a record.
 *
 * Required by the same revisions: compiling adds attributes with generated names to the geometry. They refer to the
 * mesh's `instanceMatrix`, one for each column, and to its `instanceColor`.
 */
export function endNodeInstancing(mesh: InstanceAttributes, material: Material, colorOffset: number): InstanceLayout {
  const { geometry, instanceMatrix, instanceColor } = mesh
  Object.assign(instanceMatrix, { count: instanceMatrix.array.length / instanceMatrix.itemSize })
  let layout = nodeInstanceLayouts.get(material) ?? {}
  for (const name in geometry.attributes) {
    const attribute = geometry.attributes[name]
    const { data, offset, itemSize } = attribute as InterleavedBufferAttribute
    const isColor = attribute === instanceColor
    if (!isColor && (data as unknown) !== instanceMatrix) continue
    layout = { ...layout, [name]: { offset: isColor ? colorOffset : offset, itemSize } }
    geometry.deleteAttribute(name)
  }
  nodeInstanceLayouts.set(material, layout)
  return layout
}
