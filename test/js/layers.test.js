// The lint's checks of layers and cycles, on small source trees.
import { spawnSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { expect, test } from "vitest"
import { findIncludeViolations } from "../../scripts/lib/c-includes.ts"
import { root } from "../../scripts/lib/shell.ts"
import { createTempDirectory } from "../cli/support/files.js"

function writeTree(files) {
  const directory = createTempDirectory()
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true })
    writeFileSync(join(directory, path), text)
  }
  return directory
}

function checkIncludes(files) {
  return findIncludeViolations(writeTree(files), Object.keys(files))
}

function checkImports(files) {
  const args = ["--config", join(root, ".dependency-cruiser.js"), "js"]
  return spawnSync(join(root, "node_modules/.bin/depcruise"), args, { cwd: writeTree(files), encoding: "utf8" })
}

test("an include of a lower layer or of a source file's own header is allowed", () => {
  const files = {
    "wasm/base/a.h": "",
    "native/mesh/b.h": '#include "base/a.h"',
    "native/mesh/b.c": '#include "mesh/b.h"',
  }
  expect(checkIncludes(files)).toEqual([])
})

test.each([
  ["wasm/base/a.h", "wasm/codec/b.h"],
  ["wasm/codec/a.h", "native/mesh/b.h"],
  ["native/mesh/a.h", "wasm/runtime/cut/b.h"],
  ["native/builder/chunking/a.h", "native/builder/b.h"],
])("%s may not include %s", (file, header) => {
  const files = { [file]: `#include "${header.slice(header.indexOf("/") + 1)}"`, [header]: "" }
  expect(checkIncludes(files)).toEqual([expect.stringContaining(`${file} includes ${header}`)])
})

test("a cycle through two source files and their headers is reported", () => {
  const files = {
    "wasm/base/a.c": '#include "base/b.h"',
    "wasm/base/b.c": '#include "base/a.h"',
    "wasm/base/a.h": "",
    "wasm/base/b.h": "",
  }
  expect(checkIncludes(files)).toEqual(["include cycle: wasm/base/a -> wasm/base/b -> wasm/base/a"])
})

test("a cycle of type imports and a dynamic import of a higher layer are both reported", () => {
  const { status, stdout } = checkImports({
    "js/net/a.ts": 'import type { B } from "./b.ts"\nexport type A = B[]',
    "js/net/b.ts": 'import type { A } from "./a.ts"\nexport type B = A[]',
    "js/render/c.ts": 'export const load = () => import("../objects/d.ts")',
    "js/objects/d.ts": "export const d = 1",
  })
  expect(status).toBe(2)
  expect(stdout).toMatch(/import cycle: js\/net\/a\.ts/)
  expect(stdout).toMatch(/layer js\/render\/: js\/render\/c\.ts/)
})
