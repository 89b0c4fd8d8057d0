// The browser half of bench/instances.ts. Draw calls are dropped, so that a software GPU does not limit the frame rate.
import * as THREE from "three"
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js"
import { InstancedClusteredMesh } from "three-theia"

const FRAME_COUNT = 240

let renderer = new THREE.WebGLRenderer()
const gl = renderer.getContext()
const scene = new THREE.Scene()
const camera = new THREE.PerspectiveCamera(50, 16 / 9)
const material = new THREE.MeshNormalMaterial()
renderer.setSize(1920, 1080, false)
renderer.autoClear = false
gl.drawElementsInstanced = gl.getExtension("WEBGL_multi_draw").multiDrawElementsWEBGL = () => {}

const totals = { wasmMs: 0, bytes: 0 }
for (const [method, dataIndex] of Object.entries({ bufferData: 1, bufferSubData: 2 })) {
  const original = gl[method].bind(gl)
  gl[method] = (...args) => {
    totals.bytes += args[4] * 4 || args[dataIndex].byteLength || 0
    original(...args)
  }
}

// Times instance selection and cut construction.
const { instantiate } = WebAssembly
WebAssembly.instantiate = async (module) => {
  const exports = { ...(await instantiate(module)).exports }
  for (const name of ["selectInstances", "updateView"]) {
    const original = exports[name]
    exports[name] = (a, b, c) => {
      const startMs = performance.now()
      const result = original(a, b, c)
      totals.wasmMs += performance.now() - startMs
      return result
    }
  }
  return { exports }
}

const loadGlbMesh = async (file) =>
  (await new GLTFLoader().loadAsync(`/bench/${file}`)).scene.getObjectByProperty("isMesh", true)
const { geometry: source } = await loadGlbMesh("plain.glb")
source.computeBoundingSphere()
const { center, radius } = source.boundingSphere
const spacing = 2.5 * radius

/** Calls `setMatrix` with each instance's index and matrix. The grid's near edge is at z = 0. */
function layOutGrid(columnCount, setMatrix) {
  const [matrix, centering] = [new THREE.Matrix4(), new THREE.Matrix4().makeTranslation(center.clone().negate())]
  for (let i = 0; i < columnCount * columnCount; i++) {
    matrix
      .makeRotationY(2.4 * i)
      .setPosition(spacing * ((i % columnCount) - (columnCount - 1) / 2), 0, -spacing * Math.floor(i / columnCount))
    setMatrix(i, matrix.multiply(centering))
  }
  Object.assign(camera, { near: spacing / 10, far: 2 * columnCount * spacing }).updateProjectionMatrix()
  camera.position.set(0, 2 * spacing, -30 * spacing)
}

const render = () => renderer.render(scene, camera)
const round = (value, digits = 0) => Number(value.toFixed(digits))

/** Resolves to per-frame statistics over the camera's path: means unless named otherwise, and the maximum draw calls. */
async function measureFlight(draw) {
  const times = []
  let [triangles, calls] = [0, 0]
  totals.wasmMs = totals.bytes = 0
  const threadMsBefore = await getThreadMs()
  while (times.length < FRAME_COUNT) {
    await new Promise((resolve) => setTimeout(resolve, 16))
    camera.translateZ(-spacing / 20).rotateY(0.002)
    const startMs = performance.now()
    draw()
    times.push(performance.now() - startMs)
    triangles += renderer.info.render.triangles
    calls = Math.max(calls, renderer.info.render.calls)
  }
  return {
    frameMs: round(times.reduce((sum, time) => sum + time) / FRAME_COUNT, 3),
    cpuMs: round(((await getThreadMs()) - threadMsBefore) / FRAME_COUNT, 2),
    medianMs: round(times.sort((a, b) => a - b)[FRAME_COUNT / 2], 2),
    p95Ms: round(times[Math.floor(0.95 * FRAME_COUNT)], 2),
    triangles: round(triangles / FRAME_COUNT),
    calls,
  }
}

async function renderUntilSettled(mesh) {
  render()
  const timer = setInterval(render, 16)
  await mesh.settled().finally(() => clearInterval(timer))
  render()
}

export async function measureClustered({ columnCount, pixelError }) {
  const mesh = await InstancedClusteredMesh.load("/bench/built", {
    count: columnCount * columnCount,
    material,
    pixelError,
  })
  layOutGrid(columnCount, (i, matrix) => mesh.setMatrixAt(i, matrix))
  scene.add(mesh)
  const startMs = performance.now()
  render()
  const firstFrameMs = round(performance.now() - startMs)
  await renderUntilSettled(mesh)
  const row = {
    ...(await measureFlight(render)),
    wasmMs: round(totals.wasmMs / FRAME_COUNT, 3),
    KB: round(totals.bytes / FRAME_COUNT / 1000),
  }
  await renderUntilSettled(mesh)
  totals.bytes = 0
  for (let frame = 0; frame < 30; frame++) render()
  return { ...row, stillBytes: totals.bytes, firstFrameMs, gpuMB: round(mesh.stats.memoryBytes / 1e6, 1) }
}

/** Compute dispatches are dropped too. */
async function switchToWebGpu() {
  const [{ WebGPURenderer }] = await Promise.all([import("three/webgpu"), import("three-theia/webgpu")])
  for (const name of ["draw", "drawIndexed", "drawIndexedIndirect"]) GPURenderPassEncoder.prototype[name] = () => {}
  GPUComputePassEncoder.prototype.dispatchWorkgroups = () => {}
  renderer = await new WebGPURenderer().init()
  renderer.setSize(1920, 1080, false)
  renderer.autoClear = false
}

export async function measureClusteredWebGpu({ columnCount, pixelError }) {
  await switchToWebGpu()
  const { frameMs, cpuMs, medianMs, p95Ms, wasmMs, firstFrameMs, gpuMB } = await measureClustered({
    columnCount,
    pixelError,
  })
  return { frameMs, cpuMs, medianMs, p95Ms, wasmMs, firstFrameMs, gpuMB }
}

/** Measures the fixed cost of a WebGPURenderer frame. */
export async function measureBoxWebGpu() {
  await switchToWebGpu()
  scene.add(Object.assign(new THREE.Mesh(new THREE.BoxGeometry(), material), { frustumCulled: false }))
  for (let frame = 0; frame < 30; frame++) render()
  const { frameMs, cpuMs, medianMs, p95Ms } = await measureFlight(render)
  return { frameMs, cpuMs, medianMs, p95Ms }
}

/** The fastest use of BatchedMesh: unsorted, with each LOD selected from flat arrays by the instance's nearest depth. */
export async function measureBatched({ columnCount, errors, pixelError }) {
  const geometries = await Promise.all(
    errors.map(async (_, level) => (await loadGlbMesh(`chain-${level}.glb`)).geometry),
  )
  const sumOverLevels = (count) => geometries.reduce((sum, geometry) => sum + count(geometry), 0)
  const [vertices, indices] = [
    sumOverLevels(({ attributes }) => attributes.position.count),
    sumOverLevels(({ index }) => index.count),
  ]
  const mesh = new THREE.BatchedMesh(columnCount * columnCount, vertices, indices, material)
  for (const geometry of geometries) mesh.addGeometry(geometry)
  const [centers, levels] = [new Float32Array(3 * columnCount * columnCount), new Uint8Array(columnCount * columnCount)]
  layOutGrid(columnCount, (i, matrix) => {
    mesh.setMatrixAt(mesh.addInstance(0), matrix)
    center
      .clone()
      .applyMatrix4(matrix)
      .toArray(centers, 3 * i)
  })
  scene.add(Object.assign(mesh, { sortObjects: false, frustumCulled: false }))
  const draw = () => {
    camera.updateMatrixWorld()
    const view = camera.matrixWorldInverse.elements
    const errorPerDepth = pixelError / (540 * camera.projectionMatrix.elements[5])
    for (let i = 0; i < levels.length; i++) {
      const depth = -(
        view[2] * centers[3 * i] +
        view[6] * centers[3 * i + 1] +
        view[10] * centers[3 * i + 2] +
        view[14]
      )
      let level = errors.length - 1
      while (level > 0 && errors[level] > (depth - radius) * errorPerDepth) level--
      if (level !== levels[i]) mesh.setGeometryIdAt(i, level)
      levels[i] = level
    }
    render()
  }
  for (let frame = 0; frame < 10; frame++) draw()
  return measureFlight(draw)
}
