// The in-page fixture of the browser tests. It uses only the library's public interface.
import * as THREE from "three"
import { GLTFLoader } from "three/addons/loaders/GLTFLoader.js"
import * as theia from "three-theia"
import { countOpenEdges } from "./cracks.js"
import { GlProbe } from "./gl-probe.js"
import { compareImages, copyImage, countHues, readImage } from "./image-metrics.js"
import { loadInstances } from "./instances.js"

const [width, height] = [240, 180]

/** The eye and the target, for the knot. */
const views = {
  far: [12, 8, 40, 0, 0, 0],
  overview: [2.4, 1.6, 8, 0, 0, 0],
  close: [2.6, 1.6, 2.2, 0.6, 0.2, 0],
  behind: [-2.2, -1, -3, 0, 0.5, 0],
}

export class TestScene {
  THREE = THREE
  theia = theia
  compareImages = compareImages
  countHues = countHues
  countOpenEdges = countOpenEdges
  scene = new THREE.Scene()
  camera = new THREE.PerspectiveCamera(50, width / height, 0.05, 100)
  light = new THREE.DirectionalLight(0xffffff, 2.5)
  /** The mesh that was loaded last. */
  mesh
  /** The plain meshes of the source that was loaded last. */
  source
  /** Whether `render` calls `update` on each clustered mesh. */
  callsUpdate = true

  constructor(parameters) {
    this.renderer = new THREE.WebGLRenderer({ alpha: true, ...parameters })
    this.renderer.setSize(width, height)
    document.body.append(this.renderer.domElement)
    this.gl = new GlProbe(this.renderer.getContext())
    this.light.position.set(1, 2, 3)
    this.scene.add(this.light, new THREE.AmbientLight(0xffffff, 0.4))
    this.setCamera("overview")
  }

  /** Switches to a new `WebGPURenderer`, and stores the module `three/webgpu` in `nodes`. */
  async useWebGpu(parameters) {
    this.nodes = await import("three/webgpu")
    this.theia = await import("three-theia/webgpu")
    const { enabled } = this.renderer.shadowMap
    this.renderer = await new this.nodes.WebGPURenderer({ alpha: true, ...parameters }).init()
    this.renderer.setSize(width, height)
    this.renderer.shadowMap.enabled = enabled
    // Its draws cannot be dropped, so this version renders only before and after the meshes settle.
    this.renderUntilSettled = async () => {
      for (let round = 0; round < 2; round++) {
        await this.runFrames(1)
        await Promise.all(this.meshes.map((mesh) => mesh.settled()))
      }
      await this.runFrames(1)
    }
  }

  /** Loads a model's build into the scene. */
  async load(options, model = "model") {
    this.mesh = await theia.ClusteredMesh.load(`/${model}/built`, options)
    this.scene.add(this.mesh)
    return this.mesh
  }

  /** Loads a model's source, for `captureSourceImage` and `compareWithSource`. It stays out of the scene. */
  async loadSource(model = "model") {
    this.source = (await new GLTFLoader().loadAsync(`/${model}/source.glb`)).scene
    return this.source
  }

  /** See instances.js. */
  loadInstances(options, layout) {
    return loadInstances(this, options, layout)
  }

  /** The clustered meshes in the scene, instanced or not. */
  get meshes() {
    return ["isClusteredMesh", "isInstancedClusteredMesh"].flatMap((is) => this.scene.getObjectsByProperty(is, true))
  }

  /** `view` is a key of `views`, or the six coordinates of the eye and the target. */
  setCamera(view) {
    const numbers = views[view] ?? view
    this.camera.position.fromArray(numbers)
    this.camera.lookAt(...numbers.slice(3))
  }

  render() {
    if (this.callsUpdate) for (const mesh of this.meshes) mesh.update(this.camera, this.renderer)
    this.draw()
  }

  /** A test replaces this method to render several passes in a frame. */
  draw() {
    this.renderer.render(this.scene, this.camera)
  }

  /** Renders without the draw calls, which are slow on the software GPU. */
  renderWithoutDraws() {
    this.gl.dropsDraws = true
    this.render()
    this.gl.dropsDraws = false
  }

  /** Waits for each of `count` animation frames and calls `draw` with the frame's index. Resolves to the results. */
  async runFrames(count, draw = () => this.render()) {
    const results = []
    while (results.length < count) {
      await new Promise(requestAnimationFrame)
      results.push(draw(results.length))
    }
    return results
  }

  /** Runs frames until every mesh has settled, and one more. Resolves to the results of `draw`. */
  async renderUntilSettled(draw = () => this.renderWithoutDraws()) {
    const results = await this.runFrames(1, draw)
    let isSettled = false
    const settling = Promise.all(this.meshes.map((mesh) => mesh.settled())).finally(() => {
      isSettled = true
    })
    settling.catch(() => {})
    while (!isSettled) results.push(...(await this.runFrames(1, draw)))
    await settling
    return [...results, ...(await this.runFrames(1, draw))]
  }

  /** Replaces the mesh with a new one, settles each of `views` in turn, and resolves to the final stats. */
  async loadAndSettle(options, views = ["close"]) {
    this.mesh?.removeFromParent().dispose()
    await this.load(options)
    for (const view of views) {
      this.setCamera(view)
      await this.renderUntilSettled()
    }
    return this.mesh.stats
  }

  /** Imports the three.js addon at `path`. */
  importAddon(path) {
    return import(`three/addons/${path}`)
  }

  sleep(ms) {
    return new Promise((resolve) => setTimeout(resolve, ms))
  }

  captureImage(draw = () => this.render()) {
    draw()
    return this.renderer.isWebGPURenderer ? copyImage(this.renderer.domElement) : readImage(this.renderer.getContext())
  }

  /** Renders the source instead of the mesh, with the mesh's material unless `keepsMaterials` is set. */
  captureSourceImage({ keepsMaterials = false } = {}) {
    const { mesh, source } = this
    const { material, castShadow, receiveShadow, parent } = mesh
    source.traverse((part) => {
      if (part.isMesh) Object.assign(part, { castShadow, receiveShadow }, keepsMaterials ? {} : { material })
    })
    mesh.updateMatrix()
    source.matrixAutoUpdate = false
    source.matrix.copy(mesh.matrix).multiply(new THREE.Matrix4().makeTranslation(mesh.origin.clone().negate()))
    parent.add(source)
    mesh.visible = false
    const image = this.captureImage(() => this.draw())
    mesh.visible = true
    source.removeFromParent()
    return image
  }

  /** Renders a frame and compares it with the source's: see `compareImages`. */
  compareWithSource(options) {
    return compareImages(this.captureImage(), this.captureSourceImage(options), options?.margin)
  }

  /** Runs a frame, and returns the triangles that it submits, as nine coordinates each. */
  captureTriangles() {
    return this.gl.capture(() => this.renderWithoutDraws())
  }

  /** Runs a frame, and counts its triangles and their open edges in view. Back-face culling must be off. */
  countCracks() {
    const corners = this.captureTriangles()
    const { projectionMatrix, matrixWorldInverse } = this.camera
    const toClip = projectionMatrix.clone().multiply(matrixWorldInverse).multiply(this.mesh.matrixWorld)
    const openEdges = countOpenEdges(corners, new THREE.Frustum().setFromProjectionMatrix(toClip))
    return { triangles: corners.length / 9, openEdges }
  }
}
