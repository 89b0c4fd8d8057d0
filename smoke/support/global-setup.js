// Runs once, before the smoke suite: creates the directory in which its files share their models.
import { mkdtempSync, rmSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

export default function setUp(project) {
  const directory = mkdtempSync(join(tmpdir(), "theia-models-"))
  project.provide("modelDirectory", directory)
  return () => rmSync(directory, { recursive: true, force: true })
}
