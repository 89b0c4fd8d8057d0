// The minimal example: load the mesh, add it, and render as usual.
import { DirectionalLight, HemisphereLight, PerspectiveCamera, Scene, WebGLRenderer } from "three"
import { OrbitControls } from "three/addons/controls/OrbitControls.js"
import { ClusteredMesh } from "three-theia"

const renderer = new WebGLRenderer({ antialias: true, alpha: true })
document.body.append(renderer.domElement)

const camera = new PerspectiveCamera(40, 1, 0.05, 100)
camera.position.set(0, 2, 11)
new OrbitControls(camera, renderer.domElement)

const sun = new DirectionalLight(0xffffff, 2)
sun.position.set(-3, 4, 5)
const scene = new Scene().add(sun, new HemisphereLight(0xdfe8ff, 0x3a3028, 0.7))

const mesh = await ClusteredMesh.load("/model")
scene.add(mesh)

function resize() {
  renderer.setPixelRatio(devicePixelRatio)
  renderer.setSize(innerWidth, innerHeight)
  camera.aspect = innerWidth / innerHeight
  camera.updateProjectionMatrix()
}
addEventListener("resize", resize)
resize()

renderer.setAnimationLoop(() => {
  renderer.render(scene, camera)
  const { drawnTriangles, totalTriangles } = mesh.stats
  document.querySelector("output").value = `${drawnTriangles} of ${totalTriangles} triangles`
})
