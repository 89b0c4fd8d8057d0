// The browser half of bench/stream.ts. Draw calls are dropped, so that a software GPU does not limit the frame rate.
import * as THREE from "three"
import { MeshoptDecoder } from "three/addons/libs/meshopt_decoder.module.js"
import { DRACOLoader } from "three/addons/loaders/DRACOLoader.js"
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js"
import { ClusteredMesh } from "three-theia"

const renderer = new THREE.WebGLRenderer()
const scene = new THREE.Scene()
const camera = new THREE.PerspectiveCamera(50, 16 / 9)
const material = new THREE.MeshNormalMaterial()
const dracoLoader = new DRACOLoader().setDecoderPath("/three/examples/jsm/libs/draco/gltf/").preload()
renderer.setSize(1920, 1080, false)
renderer.getContext().drawElements = () => {}
renderer.compile(new THREE.Mesh(new THREE.BoxGeometry(), material), camera)
await dracoLoader.decoderPending

const waitForFrame = () => new Promise((resolve) => setTimeout(resolve, 16))
const round = (value, digits = 0) => Number(value.toFixed(digits))
const toMegabytes = (bytes) => round(bytes / 1e6, 2)
const getMean = (values) => values.reduce((sum, value) => sum + value) / values.length
const getMedian = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

function measureMs(work) {
  const startMs = performance.now()
  work()
  return performance.now() - startMs
}

/** Returns a function that sets the orbit angle. The close view orbits a point of the surface that faces the overview. */
function createOrbit(mesh, view) {
  const { center, radius } = mesh.geometry.boundingSphere
  const toEye = new THREE.Vector3(0.3, 0.2, 1).normalize()
  const target = center.clone()
  const raycaster = new THREE.Raycaster(center.clone().addScaledVector(toEye, radius), toEye.clone().negate())
  // The ray spirals outward until it hits the mesh.
  for (let step = 0; view === "close" && step < 100; step++) {
    const [hit] = raycaster.intersectObject(mesh)
    if (hit) {
      target.copy(hit.point)
      break
    }
    raycaster.ray.origin.add(new THREE.Vector3(Math.cos(step), Math.sin(step), 0).multiplyScalar((radius * step) / 100))
  }
  Object.assign(camera, { near: radius / 200, far: radius * 10 }).updateProjectionMatrix()
  const setOrbitAngle = (degrees) => {
    camera.position.copy(toEye).applyAxisAngle(camera.up, THREE.MathUtils.degToRad(degrees))
    camera.position.multiplyScalar(radius * (view === "close" ? 0.25 : 1.6)).add(target)
    camera.lookAt(target)
  }
  setOrbitAngle(0)
  return setOrbitAngle
}

async function renderUntilSettled(mesh) {
  renderer.render(scene, camera)
  const timer = setInterval(() => renderer.render(scene, camera), 16)
  await mesh.settled().finally(() => clearInterval(timer))
}

async function loadMesh(view, options) {
  const mesh = await ClusteredMesh.load("/bench/built", { material, ...options })
  scene.add(mesh)
  return { mesh, setOrbitAngle: createOrbit(mesh, view) }
}

function getNetworkTotals() {
  const entries = performance.getEntriesByType("resource").filter(({ name }) => /\.(bin|json|glb)$/.test(name))
  return { requests: entries.length, MB: toMegabytes(entries.reduce((sum, entry) => sum + entry.transferSize, 0)) }
}

export async function measureStreaming(view) {
  performance.setResourceTimingBufferSize(1e5)
  const startMs = performance.now()
  const { mesh } = await loadMesh(view)
  renderer.render(scene, camera)
  const firstImageMs = round(performance.now() - startMs)
  await renderUntilSettled(mesh)
  const settledMs = round(performance.now() - startMs)
  const { drawnTriangles, memoryBytes } = mesh.stats
  return { firstImageMs, settledMs, ...getNetworkTotals(), triangles: drawnTriangles, gpuMB: toMegabytes(memoryBytes) }
}

export async function measureGlbLoad(file) {
  const startMs = performance.now()
  const loader = new GLTFLoader().setDRACOLoader(dracoLoader).setMeshoptDecoder(MeshoptDecoder)
  const meshes = (await loader.loadAsync(`/bench/${file}`)).scene.getObjectsByProperty("isMesh", true)
  scene.add(...meshes.map((mesh) => Object.assign(mesh, { material, frustumCulled: false })))
  renderer.render(scene, camera)
  const settledMs = round(performance.now() - startMs)
  const attributes = meshes.flatMap(({ geometry }) => [geometry.index, ...Object.values(geometry.attributes)])
  const gpuMB = toMegabytes(
    [...new Set(attributes.map(({ array }) => array))].reduce((sum, array) => sum + array.byteLength, 0),
  )
  return { firstImageMs: settledMs, settledMs, ...getNetworkTotals(), triangles: renderer.info.render.triangles, gpuMB }
}

/** Returns an array to which the duration of each call of the core's function `name` is appended. */
function recordDurations({ context: { core } }, name) {
  const [times, call] = [[], core[name].bind(core)]
  const timedCall = (...args) => {
    const startMs = performance.now()
    const result = call(...args)
    times.push(performance.now() - startMs)
    return result
  }
  core[name] = timedCall
  return times
}

export async function measureOrbit(view) {
  const rows = {}
  for (const occlusionCull of [false, true]) {
    const { mesh, setOrbitAngle } = await loadMesh(view, { occlusionCull })
    const uploadTimesMs = [0]
    const timer = setInterval(() => {
      renderer.render(scene, camera)
      uploadTimesMs.push(mesh.context.frameUploadMs)
    }, 16)
    await mesh.settled().finally(() => clearInterval(timer))
    const measureFrames = async (count, degreesPerFrame) => {
      const times = []
      for (let frame = 0; frame < count; frame++, await waitForFrame()) {
        setOrbitAngle(frame * degreesPerFrame)
        times.push(measureMs(() => mesh.update(camera, renderer)))
        renderer.render(scene, camera)
      }
      return round(getMean(times), 3)
    }
    const name = occlusionCull ? "with occlusion" : "without occlusion"
    rows[`longest upload in a frame, ${name}`] = round(Math.max(...uploadTimesMs), 2)
    rows[`update, still, ${name}`] = await measureFrames(100, 0)
    const updateBackToBack = () => Array.from({ length: 1000 }, () => mesh.update(camera, renderer))
    rows[`update, still, back to back, ${name}`] = round(measureMs(updateBackToBack) / 1000, 4)
    rows[`update, orbiting, ${name}`] = await measureFrames(240, 0.25)
    mesh.removeFromParent().dispose()
  }
  return rows
}

/** Refines until the cut has a million triangles, or as many as the mesh allows. */
export async function measureLargeCut() {
  const { mesh } = await loadMesh("overview", { occlusionCull: false, memoryBudget: 2 ** 30 })
  await renderUntilSettled(mesh)
  while (mesh.stats.drawnTriangles < 1e6 && mesh.pixelError > 0.01) {
    mesh.pixelError /= 1.1
    await renderUntilSettled(mesh)
  }
  const { drawnTriangles } = mesh.stats
  const [cuts, compactions] = [recordDurations(mesh, "updateView"), recordDurations(mesh, "viewDrawIndices")]
  // Changing a setting makes the core rebuild the cut, and this setting also changes the indices.
  for (let frame = 0; frame < 300; frame++) {
    mesh.backfaceMargin = (frame % 2) * 0.02
    mesh.update(camera, renderer)
  }
  const raycaster = new THREE.Raycaster()
  const rays = Array.from({ length: 2000 }, (_, i) => {
    raycaster.setFromCamera({ x: 0.3 * Math.sin(i), y: 0.5 * Math.sin(1.7 * i) }, camera)
    return measureMs(() => raycaster.intersectObject(mesh))
  })
  return {
    [`new cut, of ${drawnTriangles.toLocaleString("en")} triangles`]: round(getMedian(cuts), 3),
    "compaction of its indices": round(getMedian(compactions), 3),
    "raycast on it": round(getMean(rays), 3),
  }
}
