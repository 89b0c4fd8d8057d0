// Checks the #include graph of the C source against the layers, and for cycles.
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { listLayerRules } from "./layers.ts"

const includeDirectories = ["wasm", "native"]

/** A source file and its header form one module. */
function getModuleName(path: string): string {
  return path.replace(/\.[ch]$/, "")
}

/** Returns the project headers that `file` includes. */
function listIncludedHeaders(directory: string, file: string): string[] {
  const directives = readFileSync(join(directory, file), "utf8").matchAll(/^#include "(.+)"/gm)
  return Array.from(directives, ([, name]) => {
    const candidates = includeDirectories.map((includeDirectory) => `${includeDirectory}/${name}`)
    return candidates.find((path) => existsSync(join(directory, path))) ?? name
  })
}

/** Returns one cycle for each back edge of a depth-first search. */
function findCycles(graph: Map<string, Set<string>>): string[][] {
  const cycles: string[][] = []
  const finished = new Set<string>()
  function visitNode(node: string, ancestors: string[]): void {
    if (finished.has(node)) return
    if (ancestors.includes(node)) {
      cycles.push([...ancestors.slice(ancestors.indexOf(node)), node])
      return
    }
    for (const neighbor of graph.get(node) ?? []) visitNode(neighbor, [...ancestors, node])
    finished.add(node)
  }
  for (const node of graph.keys()) visitNode(node, [])
  return cycles
}

/** Returns a message for each violation in `files`, which are relative to `directory`. Only wasm/ and native/ count. */
export function findIncludeViolations(directory: string, files: string[]): string[] {
  const rules = listLayerRules()
  const violations: string[] = []
  const graph = new Map<string, Set<string>>()
  for (const file of files.filter((path) => includeDirectories.includes(path.split("/")[0]))) {
    const rule = rules.find(({ path }) => new RegExp(path).test(file))
    if (!rule) {
      violations.push(`${file} is in no layer of scripts/lib/layers.ts`)
      continue
    }
    const module = getModuleName(file)
    const dependencies = graph.get(module) ?? new Set()
    graph.set(module, dependencies)
    for (const header of listIncludedHeaders(directory, file)) {
      if (!rule.allowedPaths.some((path) => new RegExp(path).test(header)))
        violations.push(`${file} includes ${header}, which is not below the layer ${rule.layer}`)
      if (getModuleName(header) !== module) dependencies.add(getModuleName(header))
    }
  }
  return [...violations, ...findCycles(graph).map((cycle) => `include cycle: ${cycle.join(" -> ")}`)]
}
