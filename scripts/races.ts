// `npm run races`: runs the multithreaded C tests under ThreadSanitizer.
import { join } from "node:path"
import { compileTargets } from "./lib/cmake.ts"
import { root, runProgram, runScript } from "./lib/shell.ts"

const TESTS = ["determinism_test", "spill_test", "inspect_test", "mipmaps_test"]

await runScript(() => {
  compileTargets("races", TESTS)
  for (const test of TESTS) runProgram(join(root, "build/races", test), [])
})
