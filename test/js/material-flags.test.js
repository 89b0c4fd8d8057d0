import { Camera, MeshBasicMaterial, Scene, ShaderChunk, ShaderLib, ShaderMaterial, Vector2 } from "three"
import { OutlinePass } from "three/addons/postprocessing/OutlinePass.js"
import { expect, test } from "vitest"
import { ALL_MATERIAL_FLAGS, MATERIAL_NO_UVS, MATERIAL_OPAQUE } from "../../js/bindings/layout.ts"
import { getMaterialFlags } from "../../js/render/material-flags.ts"

const PASS = { hasClippingPlanes: false, materialFlagMask: ALL_MATERIAL_FLAGS }
const readsUvs = (material) => (getMaterialFlags(material, PASS) & MATERIAL_NO_UVS) === 0

test.each([
  ["the default shader", {}, false],
  ["a comment", { vertexShader: "// uv\n/* uv */ void main() {}" }, false],
  ["an unused declaration", { vertexShader: "attribute highp vec2 uv; void main() {}" }, false],
  ["a parameter named uv in a chunk", { vertexShader: "#include <common>\nvoid main() {}" }, false],
  ["a fragment shader's variable", { fragmentShader: "void main() { vec2 uv = gl_FragCoord.xy; }" }, false],
  ["a direct read", { vertexShader: "in vec2 uv; out vec2 v; void main() { v = uv; }" }, true],
  ["an argument", { vertexShader: "#include <common>\nvoid main() { v = rand(uv); }" }, true],
  ["a built-in shader", { vertexShader: ShaderLib.basic.vertexShader }, true],
  ["a macro of the renderer", { vertexShader: "void main() { v = MAP_UV; }" }, true],
  ["a define", { defines: { COORDINATE: "uv" }, vertexShader: "void main() { v = COORDINATE; }" }, true],
  ["an onBeforeCompile callback", { onBeforeCompile() {} }, true],
])("whether a ShaderMaterial reads UVs: %s", (_, parameters, expected) => {
  expect(readsUvs(new ShaderMaterial(parameters))).toBe(expected)
})

test("OutlinePass's mask material reads no UVs", () => {
  expect(readsUvs(new OutlinePass(new Vector2(1, 1), new Scene(), new Camera()).prepareMaskMaterial)).toBe(false)
})

test("a replaced vertex shader is analyzed again, with the application's nested chunks", () => {
  const material = new ShaderMaterial()
  expect(readsUvs(material)).toBe(false)
  Object.assign(ShaderChunk, { outer_chunk: "#include <inner_chunk>", inner_chunk: "v = uv;" })
  material.vertexShader = "void main() {\n#include <outer_chunk>\n}"
  expect(readsUvs(material)).toBe(true)
})

test.each([
  [{}, ALL_MATERIAL_FLAGS & ~MATERIAL_NO_UVS],
  [{ maskNode: {} }, ALL_MATERIAL_FLAGS & ~MATERIAL_NO_UVS & ~MATERIAL_OPAQUE],
  [{ positionNode: {} }, 0],
])("a node material with %j has the flags %i", (nodes, expectedFlags) => {
  const material = Object.assign(new MeshBasicMaterial(), { isNodeMaterial: true }, nodes)
  expect(getMaterialFlags(material, PASS)).toBe(expectedFlags)
})
