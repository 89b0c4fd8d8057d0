// A hierarchical Z-buffer (Greene, Kass and Miller, 1993). Each level stores the farthest depth in each square tile of an
// image of the occluders. The image and the pyramid store inverse depth, so the clear value 0 is infinitely far.
import { FloatType, NearestFilter, RedFormat } from "three"
import { float, positionView, uniform, vec4 } from "three/tsl"
import {
  type Camera,
  NodeMaterial,
  type Object3D,
  RendererUtils,
  RenderTarget,
  type WebGPURenderer,
} from "three/webgpu"
import { deferDispose } from "./defer-dispose.ts"
import { DeviceBuffer, WORD_BYTES } from "./device-buffer.ts"
import { getGpuTexture } from "./three-internals.ts"

export const PYRAMID_LEVEL_COUNT = 4
/** Each level reduces squares of 4 x 4 values: pixels for level 0, and tiles of the previous level for the others. */
const REDUCTION_FACTOR = 4
/** A workgroup of `reduceDepth` computes a square of this many tiles on each side. */
export const REDUCTION_WORKGROUP_SIZE = 8

/** Returns the side of a tile of `level`, in pixels. */
export function getTileSizePx(level: number): number {
  return REDUCTION_FACTOR ** (level + 1)
}

/** A part of `CULL_SHADER`, which declares `parameters` and `depthPyramid`. */
export const DEPTH_PYRAMID_SHADER = /* wgsl */ `
override LEVEL = 0u;
@group(1) @binding(0) var occluderImage: texture_2d<f32>;

const LARGE_FLOAT = 3e38;
// A box is occluded only if it is this many times as deep as the occluders, so that rounding cannot cull an occluder.
const DEPTH_MARGIN = 1.0001;

fn getTileSizePx(level: u32) -> u32 { return 4u << (2 * level); }
fn getTileCounts(tileSizePx: u32) -> vec2u { return (parameters.settings.viewportSize + tileSizePx - 1) / tileSizePx; }

// Every level has the capacity of level 0.
fn getTileIndex(level: u32, tile: vec2u) -> u32 {
  let finestCounts = getTileCounts(getTileSizePx(0));
  return level * finestCounts.x * finestCounts.y + tile.y * getTileCounts(getTileSizePx(level)).x + tile.x;
}

// One thread for each tile of LEVEL.
@compute @workgroup_size(${REDUCTION_WORKGROUP_SIZE}, ${REDUCTION_WORKGROUP_SIZE})
fn reduceDepth(@builtin(global_invocation_id) threadId: vec3u) {
  let tile = threadId.xy;
  if (any(tile >= getTileCounts(getTileSizePx(LEVEL)))) { return; }
  let sourceCounts = getTileCounts(getTileSizePx(LEVEL) / 4);
  var minInverseDepth = LARGE_FLOAT;
  for (var i = 0u; i < 16; i++) {
    let source = min(4 * tile + vec2u(i % 4, i / 4), sourceCounts - 1);
    if (LEVEL == 0) {
      minInverseDepth = min(minInverseDepth, textureLoad(occluderImage, source, 0).x);
    } else {
      // This branch is also compiled for level 0, where LEVEL - 1 would be an overflow error.
      minInverseDepth = min(minInverseDepth, depthPyramid[getTileIndex(max(LEVEL, 1) - 1, source)]);
    }
  }
  depthPyramid[getTileIndex(LEVEL, tile)] = minInverseDepth;
}

// Returns whether an entire box is behind the occluders.
fn isOccluded(frustum: Frustum, center: vec3f, halfSize: vec3f) -> bool {
  let viewportSize = vec2f(parameters.settings.viewportSize);
  var minPx = vec2f(LARGE_FLOAT);
  var maxPx = vec2f(-LARGE_FLOAT);
  var minDepth = LARGE_FLOAT;
  for (var i = 0u; i < 8; i++) {
    let offset = select(-halfSize, halfSize, (vec3u(i) & vec3u(1, 2, 4)) != vec3u());
    let corner = frustum.toScreen * vec4f(center + offset, 1);
    let cornerPx = (corner.xy / corner.w * vec2f(0.5, -0.5) + 0.5) * viewportSize;
    minPx = min(minPx, cornerPx);
    maxPx = max(maxPx, cornerPx);
    minDepth = min(minDepth, corner.z);
  }
  if (!(minDepth > frustum.near)) { return false; }
  // The rectangle is extended by one pixel on each side, to cover any sample position. The test uses the finest level
  // at which it overlaps at most five tiles in each direction.
  let extentPx = max(maxPx.x - minPx.x, maxPx.y - minPx.y) + 2;
  let level = u32(clamp(ceil(log2(extentPx / f32(4 * getTileSizePx(0))) / 2), 0, ${PYRAMID_LEVEL_COUNT - 1}));
  let firstTile = vec2u(clamp(minPx - 1, vec2f(), viewportSize - 1)) / getTileSizePx(level);
  let lastTile = vec2u(clamp(maxPx + 1, vec2f(), viewportSize - 1)) / getTileSizePx(level);
  var minInverseDepth = LARGE_FLOAT;
  for (var y = firstTile.y; y <= lastTile.y; y++) {
    for (var x = firstTile.x; x <= lastTile.x; x++) {
      minInverseDepth = min(minInverseDepth, depthPyramid[getTileIndex(level, vec2u(x, y))]);
    }
  }
  return minInverseDepth * (minDepth + f32(parameters.settings.depthOffset)) > DEPTH_MARGIN;
}`

export class DepthPyramid {
  /** Writes inverse depth. The occluders must be drawn with it. */
  readonly occluderMaterial = new NodeMaterial()
  /** The levels. `resize` may replace it. */
  buffer: DeviceBuffer
  readonly #renderer: WebGPURenderer
  readonly #depthOffset = uniform(0)
  readonly #renderTarget = new RenderTarget(1, 1, {
    type: FloatType,
    format: RedFormat,
    minFilter: NearestFilter,
    magFilter: NearestFilter,
  })
  #savedState: ReturnType<typeof RendererUtils.resetRendererState> | undefined

  constructor(renderer: WebGPURenderer) {
    this.#renderer = renderer
    this.occluderMaterial.fragmentNode = vec4(float(1).div(this.#depthOffset.sub(positionView.z)), 0, 0, 1)
    this.buffer = new DeviceBuffer(renderer, PYRAMID_LEVEL_COUNT * WORD_BYTES)
  }

  /** An integer that is added to every depth, so that depths stay positive if an orthographic camera has `near <= 0`. */
  get depthOffset(): number {
    return this.#depthOffset.value
  }

  setCamera({ near = 0 }: Camera & { near?: number }): void {
    this.#depthOffset.value = near > 0 ? 0 : Math.ceil(1 - near)
  }

  resize(widthPx: number, heightPx: number): void {
    this.#renderTarget.setSize(widthPx, heightPx)
    const tileCount = Math.ceil(widthPx / getTileSizePx(0)) * Math.ceil(heightPx / getTileSizePx(0))
    const sizeBytes = PYRAMID_LEVEL_COUNT * tileCount * WORD_BYTES
    if (sizeBytes === this.buffer.bytes) return
    this.buffer.dispose()
    this.buffer = new DeviceBuffer(this.#renderer, sizeBytes)
  }

  /** Draws `occluders` in a nested render, and returns the image from which the compute passes build the pyramid. */
  renderOccluders(occluders: Object3D, camera: Camera): GPUTexture {
    const renderer = this.#renderer
    this.#savedState = RendererUtils.resetRendererState(renderer, this.#savedState as never)
    renderer.setRenderTarget(this.#renderTarget)
    renderer.render(occluders, camera)
    RendererUtils.restoreRendererState(renderer, this.#savedState)
    return getGpuTexture(renderer, this.#renderTarget.texture)
  }

  dispose(): void {
    this.buffer.dispose()
    deferDispose(this.#renderTarget)
    this.occluderMaterial.dispose()
  }
}
