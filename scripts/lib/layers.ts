// The project's layers. `npm run lint` rejects an import or #include that this table does not allow.

interface LayerStack {
  /**
   * Path prefixes, lowest first. A file belongs to the longest prefix that matches it, and may import from its own layer
   * and from those listed before it.
   */
  layers: string[]
  /** The prefixes outside the stack that its files may also import from. */
  dependencies: string[]
}

interface LayerRule {
  layer: string
  path: string
  allowedPaths: string[]
}

const stacks: LayerStack[] = [
  {
    layers: [
      "wasm/base/",
      "wasm/geometry/",
      "wasm/format/",
      "wasm/codec/",
      "wasm/encoder/",
      "wasm/runtime/directory/",
      "wasm/runtime/cut/",
      "wasm/runtime/streaming/",
      "wasm/instancing/",
      "wasm/texture_feedback/",
      "wasm/legacy/",
      "wasm/bindings/",
    ],
    dependencies: [],
  },
  {
    layers: [
      "native/base/",
      "native/mesh/",
      "native/input/",
      "native/input/parse/",
      "native/input/ply/",
      "native/input/obj/",
      "native/input/stl/",
      "native/input/gltf/",
      "native/input/mesh_file",
      "native/texture/",
      "native/storage/",
      "native/builder/common/",
      "native/builder/chunking/",
      "native/builder/clustering/",
      "native/builder/simplify/",
      "native/builder/bake/",
      "native/builder/",
      "native/inspect/",
      "native/repack/",
      "native/lod/",
      "native/commands/",
    ],
    dependencies: ["wasm/base/", "wasm/geometry/", "wasm/format/", "wasm/codec/", "wasm/encoder/", "wasm/legacy/"],
  },
  {
    layers: [
      "js/format/",
      "js/net/",
      "js/bindings/",
      "js/streaming/",
      "js/render/",
      "js/webgl/",
      "js/picking/",
      "js/materials/",
      "js/legacy/",
      "js/instancing/",
      "js/objects/",
      "js/index.ts",
      "js/webgpu/",
    ],
    dependencies: ["node_modules/three/", "node_modules/meshoptimizer/"],
  },
  { layers: ["worker/"], dependencies: ["js/bindings/"] },
  { layers: ["preview/"], dependencies: ["js/index.ts", "js/format/", "node_modules/three/"] },
  {
    layers: [
      "cli/support/",
      "cli/native/",
      "cli/input/",
      "cli/textures/",
      "cli/commands/common/",
      "cli/commands/repack/",
      "cli/commands/build/",
      "cli/commands/inspect/",
      "cli/commands/lod/",
      "cli/commands/normalise/",
      "cli/commands/preview/",
      "cli/main.ts",
    ],
    dependencies: ["js/format/", "js/net/", "package.json", "node_modules/"],
  },
]

const toPattern = (prefix: string): string => `^${RegExp.escape(prefix)}`

/**
 * Returns one rule for each layer, as regular expressions over paths relative to the checkout. A file belongs to the
 * layer if it matches `path`, and may then import the files that match one of `allowedPaths`.
 */
export function listLayerRules(): LayerRule[] {
  return stacks.flatMap(({ layers, dependencies }) => {
    /** Matches the files of `layer`, except those of layers nested inside it. */
    const toExclusivePattern = (layer: string): string => {
      const nested = layers.filter((other) => other !== layer && other.startsWith(layer))
      return `^${nested.map((other) => `(?!${RegExp.escape(other)})`).join("")}${RegExp.escape(layer)}`
    }
    return layers.map((layer, index) => ({
      layer,
      path: toExclusivePattern(layer),
      allowedPaths: [...layers.slice(0, index + 1).map(toExclusivePattern), ...dependencies.map(toPattern)],
    }))
  })
}
