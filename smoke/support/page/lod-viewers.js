// Draws the output of `theia lod` with three.js alone, and with 3d-tiles-renderer.
import { TilesRenderer } from "3d-tiles-renderer/three"
import { AmbientLight, LOD, PerspectiveCamera, Scene, Vector3, WebGLRenderer } from "three"
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js"

const [width, height] = [240, 180]
const renderer = new WebGLRenderer()
renderer.setSize(width, height)
const scene = new Scene().add(new AmbientLight())
const camera = new PerspectiveCamera(60, width / height, 0.1, 1e5)

function setCamera(center, distance) {
  camera.position.set(center[0], center[1], center[2] + distance)
  camera.updateMatrixWorld()
}

function renderFrame() {
  renderer.render(scene, camera)
  const [gl, pixels] = [renderer.getContext(), new Uint8Array(4 * width * height)]
  gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, pixels)
  const covered = pixels.filter((value, i) => i % 4 === 0 && value > 0).length / (width * height)
  return { triangles: renderer.info.render.triangles, covered }
}

export async function renderTileset(url, center, distances) {
  const tiles = new TilesRenderer(url)
  tiles.errorTarget = 0.05
  tiles.setCamera(camera)
  tiles.setResolutionFromRenderer(camera, renderer)
  scene.add(tiles.group.rotateX(-Math.PI / 2)).updateMatrixWorld()
  const views = []
  for (const distance of distances) {
    setCamera(center, distance)
    for (let idleFrameCount = 0; idleFrameCount < 10;) {
      tiles.update()
      idleFrameCount = tiles.root && tiles.loadProgress === 1 ? idleFrameCount + 1 : 0
      await new Promise(requestAnimationFrame)
    }
    views.push(renderFrame())
  }
  return views
}

export async function renderLodLevels(levels, center) {
  const lod = new LOD()
  lod.position.fromArray(center)
  for (const { url, adequateFrom } of levels) {
    const { scene } = await new GLTFLoader().loadAsync(url)
    scene.position.sub(new Vector3(...center))
    lod.addLevel(scene, adequateFrom)
  }
  scene.add(lod)
  return levels.map(({ adequateFrom }) => {
    camera.fov = (Math.atan(4 / adequateFrom) * 360) / Math.PI // the same view from any distance
    camera.near = adequateFrom / 2
    camera.updateProjectionMatrix()
    setCamera(center, adequateFrom * 1.01)
    return renderFrame()
  })
}
