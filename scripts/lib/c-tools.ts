// The file list and the Clang programs that formatting, linting and fuzzing share.
import { globSync } from "node:fs"
import { findProgram, root, ScriptError } from "./shell.ts"

/** Other versions format differently and report different warnings. */
const CLANG_VERSION = 22

/** Returns every C source and header, relative to the checkout. */
export function listCFiles(): string[] {
  return globSync("{wasm,native,test,bench}/**/*.[ch]", { cwd: root }).sort()
}

export function findClangTool(name: "clang" | "clang-format" | "clang-tidy"): string {
  const path = findProgram(`${name}-${CLANG_VERSION}`, name)
  if (path) return path
  throw new ScriptError(`Install ${name} ${CLANG_VERSION}. On Debian: apt-get install ${name}-${CLANG_VERSION}`)
}
