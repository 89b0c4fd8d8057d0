// Finds, installs and launches Chromium for the smoke suite and the benchmarks.
import { existsSync } from "node:fs"
import type { Browser } from "playwright-core"
import { findProgram, runDependency, runProgram } from "./shell.ts"

const SOFTWARE_WEBGL_FLAGS = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-gpu-watchdog"]

/** Pass these to `launchChromium` to enable WebGPU on the software GPU. */
export const SOFTWARE_WEBGPU_FLAGS = [
  "--enable-unsafe-webgpu",
  "--enable-features=Vulkan",
  "--use-vulkan=swiftshader",
  "--use-webgpu-adapter=swiftshader",
]

async function findChromium(): Promise<string | undefined> {
  if (process.env.CHROMIUM) return process.env.CHROMIUM
  const { chromium } = await import("playwright-core")
  return [
    // The headless shell opens a page in a third of the time, because it has no window to draw.
    findProgram("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    chromium.executablePath(),
  ].find((path) => path && existsSync(path))
}

/** Installs Chromium if there is none. The system package includes its libraries, but only root can install it. */
export async function provideChromium(): Promise<void> {
  if (await findChromium()) return
  console.error("Installing Chromium. To use another browser, set CHROMIUM to its path.")
  if (process.getuid?.() === 0 && findProgram("apt-get")) {
    runProgram("apt-get", ["update", "-qq"])
    runProgram("apt-get", ["install", "-qq", "--yes", "--no-install-recommends", "chromium-headless-shell"])
  } else {
    runDependency("playwright-core", ["install", "--no-shell", "chromium"])
  }
}

/** Uses software WebGL 2, which renders identically on every machine, at under a million triangles a second. */
export async function launchChromium(flags: string[] = []): Promise<Browser> {
  const { chromium } = await import("playwright-core")
  const args = [...SOFTWARE_WEBGL_FLAGS, "--disable-quic", ...flags]
  return chromium.launch({ executablePath: await findChromium(), args })
}
