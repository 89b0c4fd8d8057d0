// Shadows and picking work as for any Mesh. This page also renders only when something changes.
import * as THREE from "three"
import { OrbitControls } from "three/addons/controls/OrbitControls.js"
import { ClusteredMesh } from "three-theia"

const renderer = new THREE.WebGLRenderer({ antialias: true, alpha: true })
renderer.shadowMap.enabled = true
document.body.append(renderer.domElement)

const camera = new THREE.PerspectiveCamera(40, 1, 0.05, 100)
camera.position.set(0, 5, 13)

const sun = new THREE.DirectionalLight(0xffffff, 2)
sun.position.set(-5, 10, 4)
sun.castShadow = true
sun.shadow.mapSize.set(1024, 1024)

const mesh = await ClusteredMesh.load("/model", { material: new THREE.MeshStandardMaterial({ color: 0xcdbfa8 }) })
mesh.castShadow = mesh.receiveShadow = true

const floor = new THREE.Mesh(new THREE.CircleGeometry(8, 64), new THREE.MeshStandardMaterial({ color: 0x8a93a3 }))
floor.rotation.x = -Math.PI / 2
floor.position.y = new THREE.Box3().setFromObject(mesh).min.y
floor.receiveShadow = true

const marker = new THREE.Mesh(new THREE.SphereGeometry(0.08), new THREE.MeshBasicMaterial({ color: 0xff3020 }))
marker.visible = false

const scene = new THREE.Scene().add(mesh, floor, marker, sun, new THREE.HemisphereLight(0xdfe8ff, 0x3a3028, 0.7))

let frame = 0
function requestRender() {
  cancelAnimationFrame(frame)
  frame = requestAnimationFrame(() => renderer.render(scene, camera))
}
mesh.addEventListener("change", requestRender) // More detail has loaded.
new OrbitControls(camera, renderer.domElement).addEventListener("change", requestRender)

function createRaycaster({ clientX, clientY }) {
  const raycaster = new THREE.Raycaster()
  raycaster.setFromCamera(new THREE.Vector2((2 * clientX) / innerWidth - 1, 1 - (2 * clientY) / innerHeight), camera)
  return raycaster
}

// A Raycaster intersects the drawn cut synchronously.
renderer.domElement.addEventListener("pointermove", (event) => {
  const [hit] = createRaycaster(event).intersectObject(mesh)
  if (!hit && !marker.visible) return
  marker.visible = !!hit
  if (hit) marker.position.copy(hit.point)
  requestRender()
})

// raycastExact fetches the finest level along the ray, and returns the hit in the source's coordinates.
renderer.domElement.addEventListener("click", async (event) => {
  const hit = await mesh.raycastExact(createRaycaster(event))
  document.querySelector("output").value = hit ? [...hit.point].map((n) => n.toFixed(4)).join(", ") : "Nothing there"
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
