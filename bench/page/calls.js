// The browser half of bench/calls.ts. Draw calls are dropped, so that a software GPU does not limit the frame rate.
import * as THREE from "three"
import { ClusteredMesh } from "three-theia"

const renderer = new THREE.WebGLRenderer()
const scene = new THREE.Scene()
const camera = new THREE.PerspectiveCamera(50, 16 / 9, 0.1, 1000)
const sun = new THREE.DirectionalLight()
renderer.setSize(1920, 1080, false)
renderer.shadowMap.enabled = true
renderer.getContext().drawElements = renderer.getContext().clear = () => {}
sun.position.set(120, 80, 60)
sun.target.position.set(50, 0, 50)
sun.shadow.mapSize.set(2048, 2048)
Object.assign(sun.shadow.camera, { left: -75, right: 75, top: 75, bottom: -75 })
scene.add(sun, sun.target)
performance.setResourceTimingBufferSize(1e6)

const render = () => renderer.render(scene, camera)

/** Orbits the center of the terrain, which is 100 units wide. */
function setCamera(distance, azimuth = 0) {
  camera.position.setFromSphericalCoords(distance, 1, azimuth).add({ x: 50, y: 5, z: 50 })
  camera.lookAt(50, 5, 50)
}

async function renderUntilSettled(mesh) {
  render()
  const timer = setInterval(render, 16)
  await mesh.settled().finally(() => clearInterval(timer))
}

async function renderOrbitFrame(frame) {
  await new Promise((resolve) => setTimeout(resolve, 16))
  setCamera(20, frame / 250)
  render()
}

function createRaycaster(i) {
  const raycaster = new THREE.Raycaster()
  raycaster.setFromCamera({ x: 0.8 * Math.sin(i), y: 0.5 * Math.sin(1.7 * i) }, camera)
  return raycaster
}

/** Resolves to the mean cost of `count` calls. */
async function measureCost(call, count) {
  performance.clearResourceTimings()
  const [threadMsBefore, startMs] = [await getThreadMs(), performance.now()]
  for (let i = 0; i < count; i++) await call(i)
  const [wallMs, cpuMs] = [performance.now() - startMs, (await getThreadMs()) - threadMsBefore]
  const entries = performance.getEntriesByType("resource").filter(({ name }) => name.includes("/bench/"))
  const megabytes = entries.reduce((sum, entry) => sum + entry.transferSize, 0) / 1e6
  const totals = Object.entries({ cpuMs, wallMs, requests: entries.length, megabytes })
  return Object.fromEntries(totals.map(([name, total]) => [name, total / count]))
}

/** Makes the calls in sequence on one mesh, so each fetches only what the earlier ones have not. */
export async function measureCalls(buildName) {
  const rows = {}
  let mesh
  const measure = async (name, call, count = 1) => {
    rows[name] = { ...(await measureCost(call, count)), triangles: mesh.stats.drawnTriangles }
  }
  await measure("load", async () => {
    mesh = await ClusteredMesh.load(`/bench/${buildName}`)
    scene.add(mesh)
  })
  setCamera(140)
  await measure("settled, overview", () => renderUntilSettled(mesh))
  setCamera(20)
  await measure("settled, close", () => renderUntilSettled(mesh))
  await measure("a frame, orbiting", renderOrbitFrame, 100)
  sun.castShadow = mesh.castShadow = mesh.receiveShadow = true
  await measure("settled, with a new shadow", () => renderUntilSettled(mesh))
  await measure("a frame, orbiting with it", (frame) => renderOrbitFrame(100 + frame), 100)
  await renderUntilSettled(mesh)
  await measure("raycast", (i) => createRaycaster(i).intersectObject(mesh), 2000)
  await measure("raycastExact", (i) => mesh.raycastExact(createRaycaster(i)), 20)
  await measure("clone and dispose", () => mesh.clone().dispose(), 100)
  await measure("toGeometry, within 0.1", () => mesh.toGeometry({ error: 0.1 }))
  await measure("toGeometry, finest", () => mesh.toGeometry({ error: 0 }))
  await measure("dispose", () => mesh.removeFromParent().dispose())
  return rows
}
