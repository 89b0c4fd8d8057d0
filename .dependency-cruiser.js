// The import rules for TypeScript. scripts/lib/layers.ts defines the layers.
import { Visitor } from "@swc/core/Visitor.js"
import { listLayerRules } from "./scripts/lib/layers.ts"

// swc parses `using` declarations, but its visitor throws on them. They have the same declarators as a `const`.
const { visitStatement } = Visitor.prototype
Visitor.prototype.visitStatement = function (/** @type {any} */ statement) {
  if (statement.type !== "UsingDeclaration") return visitStatement.call(this, statement)
  this.visitVariableDeclarators(statement.decls)
  return statement
}

const layerRules = listLayerRules()

/** @type {import("dependency-cruiser").IConfiguration} */
export default {
  forbidden: [
    { name: "import cycle", severity: "error", from: {}, to: { circular: true } },
    ...layerRules.map(({ layer, path, allowedPaths }) => ({
      name: `layer ${layer}`,
      severity: /** @type {const} */ ("error"),
      from: { path },
      to: { pathNot: [...allowedPaths, "^theia:"], dependencyTypesNot: /** @type {["core"]} */ (["core"]) },
    })),
    { name: "file in no layer", severity: "error", from: { pathNot: layerRules.map(({ path }) => path) }, to: {} },
    {
      name: "code shared with the CLI imports three.js",
      severity: "error",
      from: { path: "^js/(format|net)/" },
      to: { path: "^node_modules/" },
    },
  ],
  options: {
    // This parser reports type-only imports too, and does not need the TypeScript compiler's API.
    parser: "swc",
    doNotFollow: { path: "^node_modules/" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "default"] },
  },
}
