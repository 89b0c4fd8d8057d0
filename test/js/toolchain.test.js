import { spawnSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { root } from "../../scripts/lib/shell.ts"
import { createTempDirectory } from "../cli/support/files.js"

test("with no toolchain and no conda, the build reports what to install", () => {
  const empty = createTempDirectory()
  const options = { cwd: root, env: { PATH: empty, THEIA_CACHE: empty }, encoding: "utf8" }
  const { status, stderr } = spawnSync(process.execPath, ["scripts/build.ts", "wasm"], options)
  expect(status).toBe(1)
  expect(stderr).toMatch(/^Theia needs a C toolchain.*\n.*micromamba.*\n.*Emscripten/)
})

test("the lock file works with any registry", () => {
  expect(readFileSync(join(root, "package-lock.json"), "utf8")).not.toContain('"resolved"')
})
