// Names the GLB files of `theia lod`.
import { parse } from "node:path"

/** Derives names from the input files that are safe in any URL, and distinct on a case-insensitive file system. */
export function createTileNames(inputPaths: string[]): string[] {
  const usedNames = new Set<string>()
  return inputPaths.map((path) => {
    const normalizedName = parse(path).name.normalize()
    const stem = normalizedName.replace(/[^\p{L}\p{N}_+-]+/gu, "_")
    let name = stem
    for (let suffix = 2; usedNames.has(name.toLowerCase()); suffix++) name = `${stem}-${suffix}`
    usedNames.add(name.toLowerCase())
    return name
  })
}

export function formatLevelFileName(tileName: string, level: number): string {
  return `${tileName}.lod${level}.glb`
}
