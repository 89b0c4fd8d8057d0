// The Python modules that run in Blender. The bundler embeds them, so they are written to files for each run.
import { writeFileSync } from "node:fs"
import { join } from "node:path"
import bake from "./python/bake.py"
import channel from "./python/channel.py"
import gltfSource from "./python/gltf_source.py"
import importers from "./python/importers.py"
import materialLibraries from "./python/material_libraries.py"
import meshSources from "./python/mesh_sources.py"
import model from "./python/model.py"
import references from "./python/references.py"
import renderedMeshes from "./python/rendered_meshes.py"

const SOURCES_BY_MODULE_NAME = {
  bake,
  channel,
  gltf_source: gltfSource,
  importers,
  material_libraries: materialLibraries,
  mesh_sources: meshSources,
  model,
  references,
  rendered_meshes: renderedMeshes,
}

/** Writes the modules to `directory`, and returns a script that runs them. */
export function writePythonModules(directory: string): string {
  for (const [name, source] of Object.entries(SOURCES_BY_MODULE_NAME))
    writeFileSync(join(directory, `${name}.py`), source)
  // A JSON string is also a Python string literal.
  return `import sys; sys.path.insert(0, ${JSON.stringify(directory)}); import bake; bake.run_command()`
}
