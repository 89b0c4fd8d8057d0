// The messages for a native tool that cannot start. Most tests run a modified copy of the real tool.
import { chmodSync, cpSync, readFileSync, writeFileSync } from "node:fs"
import { dirname, join } from "node:path"
import { afterEach, describe, expect, test, vi } from "vitest"
import { runNativeCommand } from "../../cli/native/native-tool.ts"
import { createNativeToolEnv, NATIVE_TOOL_PATH } from "./support/cli.js"
import { createTempDirectory } from "./support/files.js"

const COMPILE_COMMAND = "cmake --preset native"
const ELF_MACHINE_OFFSET = 18
const ELF_MACHINE_LOONGARCH = 258

afterEach(() => {
  vi.unstubAllEnvs()
  vi.restoreAllMocks()
})

/** Writes `bytes` beside copies of any shared libraries that were installed with the real tool. */
function writeTool(bytes, mode = 0o755) {
  const path = join(createTempDirectory(), "theia")
  cpSync(dirname(NATIVE_TOOL_PATH), dirname(path), { recursive: true })
  writeFileSync(path, bytes)
  chmodSync(path, mode)
  return path
}

/** Returns the bytes of the real tool, with the first match of `pattern` overwritten by `replacement`. */
function patchTool(pattern, replacement) {
  const bytes = readFileSync(NATIVE_TOOL_PATH)
  bytes.write(replacement, pattern.exec(bytes.toString("latin1")).index, "latin1")
  return bytes
}

async function expectStartFailure(path, expectedCause, expectedRemedy = COMPILE_COMMAND) {
  vi.stubEnv("THEIA_NATIVE", path)
  const { message } = await runNativeCommand("inspect", {}, { callbacks: {} }).catch((error) => error)
  expect(message).toContain(`the native tool ${path} cannot start: `)
  expect(message).toMatch(expectedCause)
  expect(message).toContain(expectedRemedy)
}

test("a tool without execute permission", async () => {
  const path = writeTool(readFileSync(NATIVE_TOOL_PATH), 0o644)
  await expectStartFailure(path, "no execute permission", `chmod +x "${path}"`)
})

test("a directory instead of the tool", () => expectStartFailure(createTempDirectory(), "not a file", "THEIA_NATIVE"))

describe.runIf(process.platform === "linux")("on Linux", () => {
  const writeToolWithoutLoader = () => writeTool(patchTool(/ld-linux/, "ld-other"))

  test("a missing dynamic loader", () =>
    expectStartFailure(writeToolWithoutLoader(), /loader \/\S+ld-other\S+ is missing\. The package/))

  test("a system with musl", async () => {
    vi.spyOn(process.report, "getReport").mockReturnValue({ header: {} })
    await expectStartFailure(writeToolWithoutLoader(), /requires a system with glibc.*has musl/)
  })

  test("an old glibc", () =>
    expectStartFailure(writeTool(patchTool(/GLIBC_2\.\d\d\0/, "GLIBC_9.99")), /glibc 9\.99, but this system has 2\./))

  test("a missing shared library", () =>
    expectStartFailure(writeTool(patchTool(/libc\.so\.6/, "libq")), "shared library libq.so.6 is missing"))

  test("a tool for another architecture", async () => {
    const bytes = readFileSync(NATIVE_TOOL_PATH)
    bytes.writeUInt16LE(ELF_MACHINE_LOONGARCH, ELF_MACHINE_OFFSET)
    await expectStartFailure(writeTool(bytes), `compiled for loong64, but this system is ${process.arch}`)
  })

  test.each(["", "MZ\0\0(\n"])("a file with the content %j", (content) =>
    expectStartFailure(writeTool(content), "not an executable for linux"),
  )
})

test.each([
  ["Error loading shared library libm.so.6: No such file or directory", "exit 127", "library libm.so.6 is missing"],
  ["Error relocating theia: fcntl64: symbol not found", "exit 127", "fcntl64: symbol not found"],
  ["dyld[7]: Symbol not found: _aligned_alloc", "ulimit -c 0; kill -ABRT $$", "Symbol not found: _aligned_alloc"],
])("the loader message %j", (message, exitCommand, expectedCause) =>
  expectStartFailure(createNativeToolEnv(`echo '${message}' >&2; ${exitCommand}`).THEIA_NATIVE, expectedCause),
)
