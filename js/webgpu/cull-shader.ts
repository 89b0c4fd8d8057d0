// The compute shaders that cull instances, select their LODs, and cull the clusters of the dedicated cuts.
import * as layout from "../bindings/layout.ts"
import { DEPTH_PYRAMID_SHADER } from "./depth-pyramid.ts"
import { CLUSTER_RECORD, CLUSTER_RECORD_WORDS, UNIFORM_STRUCTS } from "./wgsl-structs.ts"

export const WORKGROUP_SIZE = 64

/** The values of the pipeline constant `PHASE`. Occlusion culling runs the passes twice, with the last two. */
export const CullPhase = {
  /** Tests all instances, without occlusion culling. */
  SINGLE: 0,
  /** Tests only the instances that the previous frame drew. They become the occluders. */
  OCCLUDERS: 1,
  /** Tests all instances and clusters, including against the depth pyramid of the occluders. */
  OCCLUSION_TEST: 2,
} as const
export type CullPhase = (typeof CullPhase)[keyof typeof CullPhase]

/** The buffers of bind group 0, in the order of their binding numbers. The first three are uniform buffers. */
export const BUFFER_NAMES = [
  "view",
  "parameters",
  "classLookup",
  "matrices",
  "colors",
  "selection",
  "draws",
  "selectedMatrices",
  "selectedColors",
  "cutPool",
  "depthPyramid",
] as const
export type BufferName = (typeof BUFFER_NAMES)[number]
export const UNIFORM_BUFFER_COUNT = 3

/** The sizes in words of the shader's `Settings`, including its padding, `CutRegion` and `IndirectDraw`. */
export const SETTINGS_WORDS = 8
export const CUT_REGION_WORDS = 4
export const INDIRECT_DRAW_WORDS = 5
/** The index of `instanceCount` in an `IndirectDraw`. */
export const INSTANCE_COUNT_WORD = 1

function declareBuffer(name: BufferName, type: string): string {
  const binding = BUFFER_NAMES.indexOf(name)
  const addressSpace = binding < UNIFORM_BUFFER_COUNT ? "uniform" : "storage, read_write"
  return `@group(0) @binding(${binding}) var<${addressSpace}> ${name}: ${type};`
}

const DECLARATIONS = /* wgsl */ `
const FIRST_DEDICATED_LOD = ${layout.FIRST_DEDICATED_LOD}u;
const MAX_DEDICATED_CUTS = ${layout.MAX_DEDICATED_CUTS}u;
const BATCH_COUNT = ${layout.INSTANCE_BATCH_COUNT}u;
const FIRST_DEDICATED_BATCH = 2 * FIRST_DEDICATED_LOD;
const SLOT_BITS = ${layout.INSTANCE_ID_BITS}u;
override PHASE = ${CullPhase.SINGLE};

${UNIFORM_STRUCTS}

struct Settings { materialCount: u32, hasColors: u32, cullsBackfaces: u32, depthOffset: u32, viewportSize: vec2u }

// The location of one cut in cutPool, in words. A cut consists of the end of each material's index range, then the
// cluster records, then the indices. A dedicated cut is followed by indexCount more words, which receive the indices
// of the clusters that pass culling. A region of all zeros means that the batch has no cut.
struct CutRegion { firstWord: u32, clusterCount: u32, firstIndex: u32, indexCount: u32 }

struct Parameters { settings: Settings, @align(16) regions: array<CutRegion, BATCH_COUNT> }

// The arguments of drawIndexedIndirect. The array "draws" has one for each material and batch.
struct IndirectDraw {
  indexCount: atomic<u32>, instanceCount: u32, firstIndex: u32, baseVertex: u32, firstInstance: u32,
}

// An instance's location is (batch index << SLOT_BITS) | slot in the batch, or 0 if the instance is culled.
struct Selection { batchSizes: array<atomic<u32>, BATCH_COUNT>, locations: array<u32> }

${declareBuffer("view", "InstanceView")}
${declareBuffer("parameters", "Parameters")}
${declareBuffer("classLookup", `array<vec4u, ${layout.LOD_LOOKUP_LENGTH / 16}>`)}
${declareBuffer("matrices", "array<mat4x4f>")}
${declareBuffer("colors", "array<array<f32, 3>>")}
${declareBuffer("selection", "Selection")}
${declareBuffer("draws", "array<IndirectDraw>")}
${declareBuffer("selectedMatrices", "array<mat4x4f>")}
${declareBuffer("selectedColors", "array<vec3f>")}
${declareBuffer("cutPool", "array<u32>")}
${declareBuffer("depthPyramid", "array<f32>")}`

/** The tests that must give the same results as the C functions that their comments name. */
const VISIBILITY_TESTS = /* wgsl */ `
// The projected size of an instance that is drawn outside the frustum. It is positive and selects the coarsest class.
const OUTSIDE_PROJECTED_SIZE = 1e-30f;

fn evaluatePlanes(planes: Planes, point: vec3f) -> vec4f {
  return mat3x4f(planes.x, planes.y, planes.z) * point + planes.offset;
}

// Returns the sphere's radius on screen divided by the allowed error, or 0 if it is culled. See get_projected_size in
// wasm/instancing/lod_selection.c.
fn getProjectedSize(frustum: Frustum, center: vec3f, radius: f32) -> f32 {
  let depthMargins = radius * frustum.depthPlanes.normalLength;
  let depths = evaluatePlanes(frustum.depthPlanes, center);
  let nearestW = depths[${layout.FRUSTUM_CLIP_W_LANE}] - depthMargins[${layout.FRUSTUM_CLIP_W_LANE}];
  let radiusPx = radius * frustum.pixelsPerUnit / max(frustum.minW, nearestW);
  let viewerDistance = length(evaluatePlanes(frustum.viewerAxes, center).xyz);
  let isInRange = viewerDistance >= frustum.minDistance && viewerDistance < frustum.maxDistance;
  let isDrawn = radius > 0 && radiusPx >= frustum.minRadiusPx && isInRange;
  let sides = evaluatePlanes(frustum.sidePlanes, center) + radius * frustum.sidePlanes.normalLength;
  let isOutside = any(min(sides, depths + depthMargins) < vec4f());
  let outsideSize = select(0, OUTSIDE_PROJECTED_SIZE, frustum.drawsOutsideFrustum != 0);
  return select(0, select(radiusPx / frustum.errorPx, outsideSize, isOutside), isDrawn);
}

// Returns whether a box is entirely outside one of four planes. See frustum_cull_clusters in wasm/geometry.
fn isBoxOutside(planes: Planes, center: vec3f, halfSize: vec3f) -> bool {
  let extents = mat3x4f(abs(planes.x), abs(planes.y), abs(planes.z)) * halfSize;
  return any(evaluatePlanes(planes, center) + extents < vec4f());
}

// The normal cone test. See frustum_cull_backfaces in wasm/geometry.
fn isBackfacing(eye: vec4f, cluster: ClusterRecord) -> bool {
  let viewVector = cluster.center * eye.w - eye.xyz;
  return dot(viewVector, cluster.coneAxis) > cluster.coneCutoff * length(viewVector) + cluster.radius * eye.w;
}

// Returns a bound on the largest singular value. See matrix_get_max_scale in wasm/geometry.
fn getMaxScale(axes: mat3x3f) -> f32 {
  let products = transpose(axes) * axes;
  let sums = abs(products[0]) + abs(products[1]) + abs(products[2]);
  return sqrt(max(sums.x, max(sums.y, sums.z)));
}

// See lod_table_get_classes in wasm/instancing/lod_table.h. Each element of classLookup packs 16 one-byte entries.
fn getLodClass(projectedSize: f32) -> u32 {
  let clamped = clamp(projectedSize, f32(${layout.LOD_LOOKUP_MIN_SIZE}), f32(${layout.LOD_LOOKUP_MAX_SIZE}));
  let index = (bitcast<u32>(clamped) >> ${layout.LOD_LOOKUP_SHIFT}) - ${layout.LOD_LOOKUP_BIAS};
  return extractBits(classLookup[index / 16][index / 4 % 4], index % 4 * 8, 8);
}`

/** The entry points, in the order in which they run. */
const ENTRY_POINTS = /* wgsl */ `
fn hasCut(lodClass: u32) -> bool { return parameters.regions[2 * lodClass].firstIndex != 0; }

fn selectLodIndex(instanceId: u32, projectedSize: f32, center: vec3f, radius: f32) -> u32 {
  for (var i = 0u; i < MAX_DEDICATED_CUTS; i++) {
    if (view.dedicatedInstanceIds[i / 4][i % 4] == instanceId) { return FIRST_DEDICATED_LOD + i; }
  }
  // A shadow receiver is at least as fine as its casters.
  var raisedSize = projectedSize;
  for (var i = ${layout.FIRST_CASTER_FRUSTUM}u; i < view.frustumCount; i++) {
    raisedSize = max(raisedSize, getProjectedSize(view.frustums[i], center, radius));
  }
  // A class without a cut uses the next finer class that has one, or else the finest that has one.
  var lodClass = getLodClass(raisedSize);
  while (lodClass < FIRST_DEDICATED_LOD - 1 && !hasCut(lodClass)) { lodClass++; }
  while (lodClass > 1 && !hasCut(lodClass)) { lodClass--; }
  return lodClass;
}

// One thread for each instance. Culls it, and reserves a slot in its batch.
@compute @workgroup_size(${WORKGROUP_SIZE})
fn classifyInstances(@builtin(global_invocation_id) threadId: vec3u) {
  let instanceId = threadId.x;
  if (instanceId >= view.activeCount) { return; }
  if (PHASE == ${CullPhase.OCCLUDERS} && selection.locations[instanceId] == 0) { return; }
  selection.locations[instanceId] = 0;
  let matrix = matrices[instanceId];
  let axes = mat3x3f(matrix[0].xyz, matrix[1].xyz, matrix[2].xyz);
  let center = axes * view.meshBounds.xyz + matrix[3].xyz;
  let radius = getMaxScale(axes) * view.meshBounds.w;
  let projectedSize = getProjectedSize(view.frustums[0], center, radius);
  // The negated comparison also rejects NaN.
  if (!(projectedSize > 0)) { return; }
  if (PHASE == ${CullPhase.OCCLUSION_TEST} && isOccluded(view.frustums[0], center, vec3f(radius))) { return; }
  let isMirrored = determinant(axes) < 0;
  let batchIndex = 2 * selectLodIndex(instanceId, projectedSize, center, radius) + u32(isMirrored);
  let slot = atomicAdd(&selection.batchSizes[batchIndex], 1);
  selection.locations[instanceId] = (batchIndex << SLOT_BITS) | slot;
}

// One thread. Writes the indirect draws from a prefix sum of the batch sizes, and resets those sizes. The draw of a
// dedicated cut starts empty, and cullClusters appends to it.
@compute @workgroup_size(1)
fn writeDraws() {
  var firstInstance = 0u;
  for (var batchIndex = 0u; batchIndex < BATCH_COUNT; batchIndex++) {
    let instanceCount = atomicExchange(&selection.batchSizes[batchIndex], 0);
    let region = parameters.regions[batchIndex];
    let isDedicated = batchIndex >= FIRST_DEDICATED_BATCH;
    var rangeStart = 0u;
    for (var materialIndex = 0u; materialIndex < parameters.settings.materialCount; materialIndex++) {
      let rangeEnd = min(cutPool[region.firstWord + materialIndex], region.indexCount);
      let draw = &draws[materialIndex * BATCH_COUNT + batchIndex];
      atomicStore(&(*draw).indexCount, select(rangeEnd - rangeStart, 0, isDedicated));
      (*draw).instanceCount = instanceCount;
      (*draw).firstIndex = region.firstIndex + rangeStart + select(0, region.indexCount, isDedicated);
      (*draw).firstInstance = firstInstance;
      rangeStart = rangeEnd;
    }
    firstInstance += instanceCount;
  }
}

// One thread for each instance. Copies its matrix and color to its slot.
@compute @workgroup_size(${WORKGROUP_SIZE})
fn gatherInstances(@builtin(global_invocation_id) threadId: vec3u) {
  let instanceId = threadId.x;
  if (instanceId >= view.activeCount) { return; }
  let location = selection.locations[instanceId];
  if (location == 0) { return; }
  let destinationIndex = draws[location >> SLOT_BITS].firstInstance + extractBits(location, 0, SLOT_BITS);
  selectedMatrices[destinationIndex] = matrices[instanceId];
  if (parameters.settings.hasColors != 0) {
    selectedColors[destinationIndex] = vec3f(colors[instanceId][0], colors[instanceId][1], colors[instanceId][2]);
  }
}

// One thread for each cluster (x) of each dedicated batch (y). Appends the indices of a visible cluster to its draw.
@compute @workgroup_size(${WORKGROUP_SIZE})
fn cullClusters(@builtin(global_invocation_id) threadId: vec3u) {
  let clusterIndex = threadId.x;
  let batchIndex = FIRST_DEDICATED_BATCH + threadId.y;
  let region = parameters.regions[batchIndex];
  if (clusterIndex >= region.clusterCount || draws[batchIndex].instanceCount == 0) { return; }
  let firstRecordWord = region.firstWord + parameters.settings.materialCount;
  let cluster = loadClusterRecord(firstRecordWord + clusterIndex * ${CLUSTER_RECORD_WORDS});
  let frustum = view.frustums[${layout.FIRST_DEDICATED_FRUSTUM} + threadId.y / 2];
  if (frustum.drawsOutsideFrustum == 0) {
    if (isBoxOutside(frustum.sidePlanes, cluster.center, cluster.halfSize)) { return; }
    if (isBoxOutside(frustum.depthPlanes, cluster.center, cluster.halfSize)) { return; }
  }
  if (parameters.settings.cullsBackfaces != 0 && isBackfacing(frustum.eye, cluster)) { return; }
  if (PHASE == ${CullPhase.OCCLUSION_TEST} && isOccluded(frustum, cluster.center, cluster.halfSize)) { return; }
  let draw = &draws[cluster.materialIndex * BATCH_COUNT + batchIndex];
  let sourceIndex = region.firstIndex + cluster.firstIndex;
  let destinationIndex = (*draw).firstIndex + atomicAdd(&(*draw).indexCount, cluster.indexCount);
  for (var i = 0u; i < cluster.indexCount; i++) { cutPool[destinationIndex + i] = cutPool[sourceIndex + i]; }
}`

export const CULL_SHADER = [DECLARATIONS, CLUSTER_RECORD, VISIBILITY_TESTS, DEPTH_PYRAMID_SHADER, ENTRY_POINTS].join(
  "\n",
)
