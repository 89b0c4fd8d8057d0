// Tests each workaround of js/webgl/three-internals.ts separately, so that a failure names the one that broke.
import { readFileSync } from "node:fs"
import { stripTypeScriptTypes } from "node:module"
import { join } from "node:path"
import { describe, expect, test } from "vitest"
import { root } from "../scripts/lib/shell.ts"
import { oldestAndNewestThree, openTestScene } from "./support/test-scene.js"

const RED = [255, 0, 0, 255]
const GREEN = [0, 255, 0, 255]
const TRANSPARENT = [0, 0, 0, 0]

const moduleSource = stripTypeScriptTypes(readFileSync(join(root, "js/webgl/three-internals.ts"), "utf8"))
const moduleUrl = `data:text/javascript,${encodeURIComponent(moduleSource)}`

/** Runs in the page. Returns the module's exports, and a triangle that covers the viewport. */
function createFixture({ THREE, renderer }, internals) {
  const gl = renderer.getContext()
  const createAttribute = (values, type, itemSize, target = gl.ARRAY_BUFFER) => {
    const attribute = internals.createBufferAttribute(gl, type, itemSize, values.BYTES_PER_ELEMENT)
    gl.bindBuffer(target, attribute.buffer)
    gl.bufferData(target, values, gl.STATIC_DRAW)
    attribute.count = values.length / itemSize
    return attribute
  }
  const geometry = new THREE.BufferGeometry()
  geometry.setAttribute("position", createAttribute(new Float32Array([-1, -1, 0, 3, -1, 0, -1, 3, 0]), gl.FLOAT, 3))
  geometry.index = createAttribute(new Uint32Array([0, 1, 2]), gl.UNSIGNED_INT, 1, gl.ELEMENT_ARRAY_BUFFER)
  geometry.boundingSphere = new THREE.Sphere(new THREE.Vector3(), 10)
  const camera = new THREE.OrthographicCamera(-1, 1, 1, -1, -1, 1)
  const renderCenterPixel = (object) => {
    const pixel = new Uint8Array(4)
    renderer.render(object, camera)
    gl.readPixels(gl.drawingBufferWidth / 2, gl.drawingBufferHeight / 2, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, pixel)
    return [...pixel]
  }
  const material = new THREE.MeshBasicMaterial({ color: 0xff0000 })
  return { ...internals, THREE, renderer, gl, camera, geometry, material, createAttribute, renderCenterPixel }
}

describe.each(oldestAndNewestThree)("with %s", (three) => {
  async function evaluateWithFixture(pageFunction) {
    const { testScene, page } = await openTestScene({ three, models: {} })
    // This is a string, because Vitest rewrites `import` in functions.
    const internals = await page.evaluateHandle(`import(${JSON.stringify(moduleUrl)})`)
    const fixture = await testScene.evaluateHandle(createFixture, internals)
    return fixture.evaluate(pageFunction)
  }

  test("createBufferAttribute serves as an index, a position and a normalized color", async () => {
    const pixel = await evaluateWithFixture(({ THREE, gl, geometry, createAttribute, renderCenterPixel }) => {
      // Without normalization, the red component of 1 would saturate.
      const colors = new Uint16Array([1, 65535, 0, 65535, 1, 65535, 0, 65535, 1, 65535, 0, 65535])
      geometry.setAttribute("color", createAttribute(colors, gl.UNSIGNED_SHORT, 4))
      return renderCenterPixel(new THREE.Mesh(geometry, new THREE.MeshBasicMaterial({ vertexColors: true })))
    })
    expect(pixel).toEqual(GREEN)
  })

  test("defineLazyArray supplies the indices of a wireframe", async () => {
    const lineCount = await evaluateWithFixture(({ THREE, renderer, camera, geometry, material, defineLazyArray }) => {
      defineLazyArray(geometry.index, () => new Uint32Array([0, 1, 2]))
      material.wireframe = true
      renderer.render(new THREE.Mesh(geometry, material), camera)
      return renderer.info.render.lines
    })
    expect(lineCount).toBe(3)
  })

  test("registerAttributesDuringRender lets a render draw attributes that were set in onBeforeRender", async () => {
    const pixel = await evaluateWithFixture((fixture) => {
      const { THREE, renderer, camera, geometry, material } = fixture
      const { attributes } = geometry
      geometry.attributes = {}
      const mesh = new THREE.Mesh(geometry, material)
      mesh.onBeforeRender = () => {
        geometry.attributes = attributes
        fixture.registerAttributesDuringRender(renderer, geometry, camera)
      }
      return fixture.renderCenterPixel(mesh)
    })
    expect(pixel).toEqual(RED)
  })

  test("setWebGLTexture binds a WebGL texture to a material's map", async () => {
    const pixel = await evaluateWithFixture(({ THREE, renderer, gl, geometry, setWebGLTexture, renderCenterPixel }) => {
      const webglTexture = gl.createTexture()
      gl.bindTexture(gl.TEXTURE_2D, webglTexture)
      gl.texImage2D(gl.TEXTURE_2D, 0, gl.RGBA, 1, 1, 0, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array([0, 255, 0, 255]))
      gl.bindTexture(gl.TEXTURE_2D, null)
      const map = new THREE.Texture()
      setWebGLTexture(renderer, map, webglTexture)
      return renderCenterPixel(new THREE.Mesh(geometry, new THREE.MeshBasicMaterial({ map })))
    })
    expect(pixel).toEqual(GREEN)
  })

  test("markAsInstancedInterleaved and createInterleavedView draw the instance at an offset", async () => {
    const pixels = await evaluateWithFixture((fixture) => {
      const { THREE, gl, geometry, material } = fixture
      const outsideMatrix = new THREE.Matrix4().makeTranslation(100, 0, 0)
      const matrices = new Float32Array([...outsideMatrix.elements, ...new THREE.Matrix4().elements])
      const records = fixture.createAttribute(matrices, gl.FLOAT, 16)
      fixture.markAsInstancedInterleaved(records, 16)
      const mesh = new THREE.InstancedMesh(geometry, material, 1)
      mesh.frustumCulled = false
      geometry.attributes.records = records
      const { attributes } = geometry
      return [0, 16].map((offset) => {
        const instanceMatrix = fixture.createInterleavedView(records, offset, 16)
        // The renderer must not find the view while it builds its render list, because it would try to upload it.
        geometry.attributes = attributes
        mesh.onBeforeRender = () => {
          geometry.attributes = { ...attributes, instanceMatrix }
        }
        return fixture.renderCenterPixel(mesh)
      })
    })
    expect(pixels).toEqual([TRANSPARENT, RED])
  })

  test("createCpuOnlyAttribute is not uploaded", async () => {
    const uploadCount = await evaluateWithFixture((fixture) => {
      const { THREE, renderer, camera, geometry } = fixture
      const mesh = new THREE.InstancedMesh(geometry, new THREE.MeshBasicMaterial({ visible: false }), 1)
      let uploadCount = 0
      mesh.frustumCulled = false
      mesh.instanceMatrix = fixture.createCpuOnlyAttribute(new Float32Array(16), 16).onUpload(() => uploadCount++)
      renderer.render(mesh, camera)
      return uploadCount
    })
    expect(uploadCount).toBe(0)
  })
})
