// Tests js/render/three-internals.ts. smoke/three-internals.test.js tests the workarounds that require a renderer.
import { Mesh, ShaderChunk as newestShaderChunks } from "three"
import { ShaderChunk as oldestShaderChunks } from "three-r159"
import { expect, test } from "vitest"
import { analyzeShaderPatch, installRenderCallback } from "../../js/render/three-internals.ts"

test("installRenderCallback runs the library's callback before the application's latest one", () => {
  const mesh = new Mesh()
  const calls = []
  installRenderCallback(mesh, "onBeforeRender", (renderer) => calls.push(["library", renderer]))
  mesh.onBeforeRender = () => calls.push(["replaced"])
  mesh.onBeforeRender = function (renderer) {
    calls.push(["application", renderer, this === mesh])
  }
  mesh.onBeforeRender("renderer")
  expect(calls).toEqual([
    ["library", "renderer"],
    ["application", "renderer", true],
  ])
})

const NO_EFFECTS = { movesVertices: false, changesCoverage: false, readsUvs: false }

test.each([
  ["diffuseColor.rgb *= 0.5;", {}],
  ["transformed.y += 1.0;", { movesVertices: true }],
  ["gl_Position = vec4(0.0);", { movesVertices: true }],
  ["#include <begin_vertex>", { movesVertices: true }],
  ["if (diffuseColor.a < 0.5) discard;", { changesCoverage: true }],
  ["gl_FragDepth = 0.5;", { changesCoverage: true }],
  ["diffuseColor.rg = vUv;", { readsUvs: true }],
])("analyzeShaderPatch finds the effects of %j", (source, expectedEffects) => {
  expect(analyzeShaderPatch({ toString: () => source })).toEqual({ ...NO_EFFECTS, ...expectedEffects })
})

test.each([
  ["oldest", oldestShaderChunks],
  ["newest", newestShaderChunks],
])("the %s three.js has the shader chunks and variables that analyzeShaderPatch looks for", (_name, chunks) => {
  expect(chunks.begin_vertex).toContain("vec3 transformed =")
  expect(chunks.project_vertex).toContain("vec4 mvPosition =")
})
