// Installs the npm dependencies. A script must not import any of them before `installDependencies` has run.
import { existsSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { root, runProgram, stdioToStandardError } from "./shell.ts"

function readJson<Content>(path: string): Content {
  return JSON.parse(readFileSync(join(root, path), "utf8"))
}

interface LockedPackage {
  version: string
  dependencies?: Record<string, string>
  devDependencies?: Record<string, string>
}

/** Runs `npm ci` unless every direct dependency is installed at the version in the lock file. */
export function installDependencies(): void {
  const { packages } = readJson<{ packages: Record<string, LockedPackage> }>("package-lock.json")
  const names = Object.keys({ ...packages[""].dependencies, ...packages[""].devDependencies })
  const isUpToDate = names.every((name) => {
    const path = `node_modules/${name}/package.json`
    const lockedVersion = packages[`node_modules/${name}`].version
    return existsSync(join(root, path)) && readJson<LockedPackage>(path).version === lockedVersion
  })
  if (isUpToDate) return
  // Without --ignore-scripts, `prepare` would start a second build inside this one.
  const args = ["ci", "--include=dev", "--ignore-scripts", "--no-audit", "--no-fund"]
  runProgram("npm", args, { stdio: stdioToStandardError })
}
