// An input that changes while a command runs is an error, and the previous output is kept. A script that wraps the
// native tool makes each change, so no test depends on timing.
import { join } from "node:path"
import { expect, test } from "vitest"
import { createNativeToolEnv, expectCliFailure, runCli } from "./support/cli.js"
import { hashDirectory, readManifestJson } from "./support/files.js"
import { createPng, encodeGltf, encodeObj, TRIANGLE_BUFFER, writeFiles } from "./support/referencing-models.js"

const MODEL_FILES = {
  "m.gltf": encodeGltf({ bufferUri: "a.bin", imageUri: "a.png" }),
  "m.obj": encodeObj("m.mtl"),
  "m.mtl": "newmtl a\nmap_Kd a.png\n",
  "a.bin": TRIANGLE_BUFFER,
  "a.png": await createPng("#f00"),
}

/** Scripts that change `$file`. The first two preserve its size and its modification time. */
const CHANGE_SCRIPTS = {
  "rewritten in place": 'cp -p "$file" "$file.old"; "$tool"; printf x 1<> "$file"; touch -r "$file.old" "$file"',
  replaced: 'cp -p "$file" "$file.new"; "$tool"; mv "$file.new" "$file"',
  truncated: ': > "$file"; exec "$tool"',
  deleted: '"$tool"; rm "$file"',
}

/** Runs the command once, and expects a second run, during which `file` changes, to keep that output. */
async function expectChangeDetected([command, input, outputDirectory, ...flags], file, change) {
  await runCli([command, input, outputDirectory])
  const expectedHashes = hashDirectory(outputDirectory)
  const env = { ...createNativeToolEnv(CHANGE_SCRIPTS[change]), file }
  const args = [command, input, outputDirectory, "--force", ...flags]
  await expectCliFailure(args, `${file} changed while it was being read`, env)
  expect(hashDirectory(outputDirectory)).toEqual(expectedHashes)
}

test.each([
  ["build", "m.obj", "m.obj", "rewritten in place"],
  ["build", "m.obj", "m.mtl", "replaced"],
  ["build", "m.obj", "a.png", "rewritten in place"],
  ["build", "m.gltf", "a.bin", "truncated"],
  ["build", "m.gltf", "a.png", "deleted"],
  ["lod", "m.obj", "m.obj", "truncated"],
  ["lod", "m.gltf", "a.bin", "rewritten in place"],
])("%s %s fails when %s is %s", async (command, inputName, changedName, change) => {
  const root = writeFiles(MODEL_FILES)
  const args = [command, join(root, inputName), join(root, "out"), "--up", "z"]
  await expectChangeDetected(args, join(root, changedName), change)
})

test.each([
  ["manifest", "replaced", () => "manifest.json"],
  ["head file", "rewritten in place", ({ head }) => head],
])("repack fails when the source's %s is %s", async (_, change, getFileName) => {
  const root = writeFiles(MODEL_FILES)
  const source = join(root, "source")
  await runCli(["build", join(root, "m.obj"), source])
  const args = ["repack", source, join(root, "out"), "--position-bits", "4"]
  await expectChangeDetected(args, join(source, getFileName(readManifestJson(source))), change)
})
