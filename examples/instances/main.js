// 129,600 teapots, which are 819 million triangles at full detail. It is set up as an InstancedMesh would be.
import * as THREE from "three"
import { MapControls } from "three/addons/controls/MapControls.js"
import { WebGPURenderer } from "three/webgpu"
import { InstancedClusteredMesh } from "three-theia/webgpu" // or from "three-theia", for WebGLRenderer alone

const [columnCount, spacing] = [360, 5.3]

const parameters = { antialias: true, alpha: true }
const renderer =
  location.search === "?webgpu" ? await new WebGPURenderer(parameters).init() : new THREE.WebGLRenderer(parameters)
document.body.append(renderer.domElement)

const material = new THREE.MeshStandardMaterial({ roughness: 0.35 })
const teapots = await InstancedClusteredMesh.load("/teapot", { count: columnCount * columnCount, material })
const [matrix, color] = [new THREE.Matrix4(), new THREE.Color()]
for (let i = 0; i < teapots.count; i++) {
  const [x, z] = [(i % columnCount) - columnCount / 2, -Math.floor(i / columnCount)]
  teapots.setMatrixAt(i, matrix.makeRotationY(2.4 * i).setPosition(spacing * x, 0, spacing * z))
  teapots.setColorAt(i, color.setHSL(Math.hypot(x, z + 40) / 50, 0.55, 0.45))
}

const sun = new THREE.DirectionalLight(0xffffff, 2)
sun.position.set(-1, 2, 1)
const scene = new THREE.Scene().add(teapots, sun, new THREE.HemisphereLight(0xdfe8ff, 0x3a3028, 1))

const camera = new THREE.PerspectiveCamera(50, 1, 0.1, 3000)
camera.position.set(0, 2 * spacing, -30 * spacing)
const controls = new MapControls(camera, renderer.domElement)
controls.target.set(0, 0, -40 * spacing)
controls.update()

let [frame, picked] = [0, "Click one"]
function render() {
  renderer.render(scene, camera)
  const { drawnInstances, drawnTriangles, batches } = teapots.stats
  const [instances, triangles] = [drawnInstances, drawnTriangles].map((count) => count.toLocaleString("en"))
  document.querySelector("output").value =
    `${instances} teapots, ${triangles} triangles, ${batches} draw calls. ${picked}`
}
function requestRender() {
  cancelAnimationFrame(frame)
  frame = requestAnimationFrame(render)
}
teapots.addEventListener("change", requestRender)
controls.addEventListener("change", requestRender)

renderer.domElement.addEventListener("click", ({ clientX, clientY }) => {
  const raycaster = new THREE.Raycaster()
  raycaster.setFromCamera(new THREE.Vector2((2 * clientX) / innerWidth - 1, 1 - (2 * clientY) / innerHeight), camera)
  const [hit] = raycaster.intersectObject(teapots)
  if (!hit) return
  teapots.setColorAt(hit.instanceId, color.set("white"))
  picked = `That was teapot ${hit.instanceId}`
  requestRender()
})

function resize() {
  renderer.setPixelRatio(devicePixelRatio)
  renderer.setSize(innerWidth, innerHeight)
  camera.aspect = innerWidth / innerHeight
  camera.updateProjectionMatrix()
  requestRender()
}
addEventListener("resize", resize)
resize()
