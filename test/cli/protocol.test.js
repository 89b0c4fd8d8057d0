// The protocol between the CLI (cli/native) and the native tool (native/commands).
import { spawnSync } from "node:child_process"
import { afterEach, beforeEach, describe, expect, test, vi } from "vitest"
import { encodeRequest } from "../../cli/native/encode-request.ts"
import { runNativeCommand } from "../../cli/native/native-tool.ts"
import { buildWithReport, createNativeToolEnv, NATIVE_TOOL_PATH } from "./support/cli.js"
import { writeInput, writeTetrahedron } from "./support/glb.js"

const TRIANGLE_OBJ = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
const INSPECT_REQUEST = { command: "inspect", buildDirectory: "none", headHash: "0123456789abcdef" }

const INPUT_CALLBACKS = {
  resolveMaterials: () => ({ keepColors: true, inputs: [{ materials: [{ mergedIndex: 0 }] }] }),
  prepareTextures: () => ({ maps: [], materials: [] }),
}

beforeEach(() => vi.stubEnv("THEIA_NATIVE", NATIVE_TOOL_PATH))
afterEach(() => vi.unstubAllEnvs())

function encodeToBuffer(request) {
  return Buffer.concat(encodeRequest(request))
}

/** Expects the tool to fail on `input` without a reply, and returns its error message. */
function getToolError(input) {
  const { status, stdout, stderr } = spawnSync(NATIVE_TOOL_PATH, { input, encoding: "utf8" })
  expect({ status, stdout }).toEqual({ status: 1, stdout: "" })
  return stderr.trimEnd()
}

function createLodRequest(obj = TRIANGLE_OBJ) {
  const { directory, input } = writeInput(obj, "a.obj")
  const settings = { normalWeight: 0, uvWeight: 0, texelsPerError: 1 }
  return {
    inputs: [{ path: input, format: "obj" }],
    outputDirectory: directory,
    levels: [{ targetError: 0 }],
    ...settings,
  }
}

describe("encodeRequest", () => {
  test("writes fields, number arrays, groups and lists, and omits undefined values and empty lists", () => {
    const request = { a: "x=é", b: true, c: undefined, d: [0.1, -1e300], e: { f: 1 }, g: [{ h: 2 }, {}], i: [] }
    const tokens = ["a=x=é", "b=true", "d=0.1 -1e+300", "e{", "f=1", "}", "g{", "h=2", "}", "g{", "}", ""]
    expect(encodeToBuffer(request).toString()).toBe(`${tokens.join("\0")}\0`)
  })

  test("rejects a string that contains NUL", () => {
    expect(() => encodeRequest({ path: "a\0b" })).toThrow('"path": expected a string without NUL, got "a\\u0000b"')
  })
})

describe("the native tool rejects", () => {
  test.each([
    ["empty input", "", "the input ended before the request did"],
    ["a request without its terminator", "command=inspect\0", "the input ended before the request did"],
    ["a token without a name", "inspect\0\0", 'expected NAME=VALUE, NAME{ or an empty token, got "inspect"'],
    ["a group that is not closed", "inputs{\0\0", 'expected NAME=VALUE, NAME{ or }, got ""'],
    ["the end of a group that is not open", "}\0\0", 'expected NAME=VALUE, NAME{ or an empty token, got "}"'],
    ["groups that are nested too deeply", "a{\0".repeat(100), "groups are nested more than 15 deep"],
  ])("%s", (_, input, expectedMessage) => {
    expect(getToolError(input)).toContain(`invalid request: ${expectedMessage}`)
  })

  test.each([
    [{ command: undefined }, '"command": expected a string, got nothing'],
    [{ command: "bulid" }, '"command": expected the name of a command, got "bulid"'],
    [{ buildDirectory: {} }, '"buildDirectory": expected a string, got a group'],
    [{ headHash: "abc" }, '"headHash": expected 16 lowercase hexadecimal digits, got "abc"'],
    [
      { headHash: "0123456789abcdef0" },
      '"headHash": expected 16 lowercase hexadecimal digits, got "0123456789abcdef0"',
    ],
    [{ scan: 1 }, '"scan": expected true or false, got "1"'],
    [{ threadCount: -1 }, '"threadCount": expected an integer from 0 to 2147483647, got "-1"'],
    [{ threadCount: 1.5 }, '"threadCount": expected an integer from 0 to 2147483647, got "1.5"'],
    [{ threadCount: 2 ** 31 }, '"threadCount": expected an integer from 0 to 2147483647, got "2147483648"'],
    [{ threads: 2 }, '"threads": expected no such field, got "2"'],
  ])("the field %j, by its name and value", (fields, expectedMessage) => {
    const input = encodeToBuffer({ ...INSPECT_REQUEST, ...fields })
    expect(getToolError(input)).toBe(`invalid request field ${expectedMessage}`)
  })

  test("a repeated field", () => {
    const input = Buffer.concat([Buffer.from("scan=true\0scan=false\0"), encodeToBuffer(INSPECT_REQUEST)])
    expect(getToolError(input)).toBe('invalid request field "scan": expected only one value, got "false"')
  })

  test.each([
    [{ levels: [] }, '"levels": expected a list of 1 to 32 items, got 0'],
    [{ levels: 3 }, '"levels": expected a group, got "3"'],
    [{ levels: [{ targetError: 0 }, { targetError: "1x" }] }, '"levels[1].targetError": expected a number, got "1x"'],
    [{ levels: [{ targetError: 0, extra: 1 }] }, '"levels.extra": expected no such field, got "1"'],
    [{ inputs: [{ path: "a", format: "off" }] }, '"inputs.format": expected the name of a mesh format, got "off"'],
  ])("the list %j, by the path of the invalid field", (fields, expectedMessage) => {
    const input = encodeToBuffer({ command: "lod", ...createLodRequest(), ...fields })
    expect(getToolError(input)).toBe(`invalid request field ${expectedMessage}`)
  })

  // If each item took a search from the start of the list, this would need 4.5e10 steps.
  test("the last of 300,000 items", () => {
    const inputs = Array(300_000).fill({ path: "a", format: "obj" }).with(-1, { format: "obj" })
    const input = encodeToBuffer({ command: "lod", ...createLodRequest(), inputs })
    expect(getToolError(input)).toBe('invalid request field "inputs[299999].path": expected a string, got nothing')
  })

  test.each([
    [{ resolveMaterials: () => ({ inputs: [{}] }) }, '"inputs.materials": expected a list of 1 to 1 items, got 0'],
    [
      { prepareTextures: () => ({ materials: [{ uvTransform: [1, 0] }] }) },
      '"materials.uvTransform": expected 6 numbers separated by spaces, got "1 0"',
    ],
    [
      { prepareTextures: () => ({ maps: [{ width: 1, height: 1 }], materials: [{ mapIndex: 1 }] }) },
      '"materials.mapIndex": expected an integer from 0 to 0, got "1"',
    ],
  ])("an invalid response to a callback (%#)", async (callbacks, expectedMessage) => {
    const command = runNativeCommand("lod", createLodRequest(), { callbacks: { ...INPUT_CALLBACKS, ...callbacks } })
    await expect(command).rejects.toThrow(expectedMessage)
  })
})

describe("the protocol preserves", () => {
  test("all 64 bits of a hash", async () => {
    const headHash = "fedcba9876543211"
    const downloadFile = vi.fn()
    const request = { buildDirectory: "none", headHash, isRemote: true }
    await expect(runNativeCommand("inspect", request, { callbacks: { downloadFile } })).rejects.toThrow(headHash)
    expect(downloadFile.mock.calls[0][0].hash).toBe(headHash)
  })

  test("every byte of a name that is not UTF-8", async () => {
    const name = 'a"\\\x01\x7f\xe9\xffz'
    const resolveMaterials = vi.fn(INPUT_CALLBACKS.resolveMaterials)
    const request = createLodRequest(Buffer.from(`usemtl ${name}\n${TRIANGLE_OBJ}`, "latin1"))
    await runNativeCommand("lod", request, { callbacks: { ...INPUT_CALLBACKS, resolveMaterials } })
    expect(resolveMaterials.mock.calls[0][0].inputs[0].materialNames).toEqual([name])
  })

  test("every bit of a double", async () => {
    const gridStep = 0.1 + 0.2
    const { input, outputDirectory } = writeTetrahedron()
    expect((await buildWithReport(input, outputDirectory, ["--precision", String(gridStep)])).gridStep).toBe(gridStep)
  })

  test("an infinite number in a request", async () => {
    const request = { ...createLodRequest(), levels: [{ targetError: Number.POSITIVE_INFINITY }] }
    const { chains } = await runNativeCommand("lod", request, { callbacks: INPUT_CALLBACKS })
    // The tool clamps the error to this.
    expect(chains[0].levels[0].targetError).toBe(1e18)
  })
})

describe("runNativeCommand", () => {
  test.each([
    ["a reply that is not JSON", "echo progress 5; cat >/dev/null", 'sent the invalid reply "progress 5"'],
    ["a reply of an unknown type", `echo '{"type":"other"}'`, "sent the invalid reply"],
    [
      "an unknown callback",
      `echo '{"type":"callback","name":"toString"}'; cat >/dev/null`,
      'unknown callback "toString"',
    ],
    ["a missing result", "exit 0", "exited without a result"],
    ["a failure without a message", "exit 3", "exited with status 3"],
  ])("reports %s", async (_, script, expectedMessage) => {
    vi.stubEnv("THEIA_NATIVE", createNativeToolEnv(script).THEIA_NATIVE)
    await expect(runNativeCommand("inspect", {}, { callbacks: {} })).rejects.toThrow(expectedMessage)
  })

  // test/c/protocol_test.c checks that the tool writes null.
  test("reads null, which stands for a number that is not finite, as NaN", async () => {
    vi.stubEnv("THEIA_NATIVE", createNativeToolEnv(`echo '{"type":"result","levels":[{"worst":null}]}'`).THEIA_NATIVE)
    const { levels } = await runNativeCommand("measure", {}, { callbacks: {} })
    expect(levels).toEqual([{ worst: Number.NaN }])
  })

  test("stops the tool when a callback throws, and rejects with that error", async () => {
    const error = new Error("no materials")
    const callbacks = { resolveMaterials: () => Promise.reject(error) }
    await expect(runNativeCommand("lod", createLodRequest(), { callbacks })).rejects.toBe(error)
  })
})
