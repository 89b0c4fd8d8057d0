// The WGSL declarations of the C structs that the compute passes read. Every offset comes from the generated layout.
import * as layout from "../bindings/layout.ts"
import { WORD_BYTES } from "./device-buffer.ts"

type Member = [name: string, type: string, offsetBytes: number]

/** The alignment of a vector, matrix, array or struct in a uniform block. */
const UNIFORM_ALIGNMENT_BYTES = 16

/** Declares a struct for a uniform block. Each member's `@size` extends it to the offset of the next. */
function declareStruct(structName: string, sizeBytes: number, members: Member[]): string {
  const sorted = [...members].sort((a, b) => a[2] - b[2])
  const lines = sorted.map(([name, type, offsetBytes], index) => {
    const alignmentBytes = type === "f32" || type === "u32" ? WORD_BYTES : UNIFORM_ALIGNMENT_BYTES
    // WGSL would silently move a misaligned member.
    if (offsetBytes % alignmentBytes !== 0)
      throw new Error(
        `Theia: ${structName}.${name} has offset ${offsetBytes}, expected a multiple of ${alignmentBytes}.`,
      )
    const endBytes = sorted[index + 1]?.[2] ?? sizeBytes
    return `  @size(${endBytes - offsetBytes}) ${name}: ${type},`
  })
  return [`struct ${structName} {`, ...lines, "}"].join("\n")
}

const PLANES = declareStruct("Planes", layout.PLANES_BYTES, [
  ["x", "vec4f", layout.PLANES_X],
  ["y", "vec4f", layout.PLANES_Y],
  ["z", "vec4f", layout.PLANES_Z],
  ["offset", "vec4f", layout.PLANES_OFFSET],
  ["normalLength", "vec4f", layout.PLANES_NORMAL_LENGTH],
])

const FRUSTUM = declareStruct("Frustum", layout.FRUSTUM_UNIFORMS_BYTES, [
  ["sidePlanes", "Planes", layout.FRUSTUM_UNIFORMS_SIDE_PLANES],
  ["depthPlanes", "Planes", layout.FRUSTUM_UNIFORMS_DEPTH_PLANES],
  ["viewerAxes", "Planes", layout.FRUSTUM_UNIFORMS_VIEWER_AXES],
  ["minW", "f32", layout.FRUSTUM_UNIFORMS_MIN_W],
  ["pixelsPerUnit", "f32", layout.FRUSTUM_UNIFORMS_PIXELS_PER_UNIT],
  ["errorPx", "f32", layout.FRUSTUM_UNIFORMS_ERROR_PX],
  ["near", "f32", layout.FRUSTUM_UNIFORMS_NEAR],
  ["minRadiusPx", "f32", layout.FRUSTUM_UNIFORMS_MIN_RADIUS_PX],
  ["minDistance", "f32", layout.FRUSTUM_UNIFORMS_MIN_DISTANCE],
  ["maxDistance", "f32", layout.FRUSTUM_UNIFORMS_MAX_DISTANCE],
  ["drawsOutsideFrustum", "u32", layout.FRUSTUM_UNIFORMS_DRAWS_OUTSIDE_FRUSTUM],
  ["eye", "vec4f", layout.FRUSTUM_UNIFORMS_EYE],
  ["toScreen", "mat4x4f", layout.FRUSTUM_UNIFORMS_TO_SCREEN],
])

// An array in a uniform block has a stride of at least 16 bytes, so the IDs are packed four to an element.
const INSTANCE_VIEW = declareStruct("InstanceView", layout.INSTANCE_VIEW_UNIFORMS_BYTES, [
  ["meshBounds", "vec4f", layout.INSTANCE_VIEW_UNIFORMS_MESH_BOUNDS],
  ["activeCount", "u32", layout.INSTANCE_VIEW_UNIFORMS_ACTIVE_COUNT],
  ["frustumCount", "u32", layout.INSTANCE_VIEW_UNIFORMS_FRUSTUM_COUNT],
  [
    "dedicatedInstanceIds",
    `array<vec4u, ${layout.MAX_DEDICATED_CUTS / 4}>`,
    layout.INSTANCE_VIEW_UNIFORMS_DEDICATED_INSTANCE_IDS,
  ],
  ["frustums", `array<Frustum, ${layout.MAX_UNIFORM_FRUSTUMS}>`, layout.INSTANCE_VIEW_UNIFORMS_FRUSTUMS],
])

/** The structs of wasm/instancing/instance_view_uniforms.h. */
export const UNIFORM_STRUCTS = [PLANES, FRUSTUM, INSTANCE_VIEW].join("\n")

/** The length of a `ClusterRecord`, in words. */
export const CLUSTER_RECORD_WORDS = layout.CLUSTER_RECORD_BYTES / WORD_BYTES

/** The `ClusterRecord` of wasm/runtime/cut/draw_list.h, and a function that loads one from the word array `cutPool`. */
export const CLUSTER_RECORD = /* wgsl */ `
struct ClusterRecord {
  center: vec3f, halfSize: vec3f, radius: f32,
  coneAxis: vec3f, coneCutoff: f32,
  firstIndex: u32, indexCount: u32, materialIndex: u32,
}

fn loadFloat(wordIndex: u32) -> f32 { return bitcast<f32>(cutPool[wordIndex]); }

fn loadVector(wordIndex: u32) -> vec3f {
  return vec3f(loadFloat(wordIndex), loadFloat(wordIndex + 1), loadFloat(wordIndex + 2));
}

fn loadClusterRecord(firstWord: u32) -> ClusterRecord {
  return ClusterRecord(
    loadVector(firstWord + ${layout.CLUSTER_RECORD_CENTER / WORD_BYTES}),
    loadVector(firstWord + ${layout.CLUSTER_RECORD_HALF_SIZE / WORD_BYTES}),
    loadFloat(firstWord + ${layout.CLUSTER_RECORD_RADIUS / WORD_BYTES}),
    loadVector(firstWord + ${layout.CLUSTER_RECORD_CONE_AXIS / WORD_BYTES}),
    loadFloat(firstWord + ${layout.CLUSTER_RECORD_CONE_CUTOFF / WORD_BYTES}),
    cutPool[firstWord + ${layout.CLUSTER_RECORD_FIRST_INDEX / WORD_BYTES}],
    cutPool[firstWord + ${layout.CLUSTER_RECORD_INDEX_COUNT / WORD_BYTES}],
    cutPool[firstWord + ${layout.CLUSTER_RECORD_MATERIAL_INDEX / WORD_BYTES}],
  );
}`
