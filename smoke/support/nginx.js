// Debian's nginx on loopback, with the configuration that docs/hosting.md gives.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { chmodSync, cpSync, readFileSync, writeFileSync } from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { expect, onTestFinished } from "vitest"
import { findProgram, root } from "../../scripts/lib/shell.ts"
import { createTempDirectory } from "../../test/cli/support/files.js"

async function findFreePort() {
  const server = createServer().listen(0, "127.0.0.1")
  await once(server, "listening")
  const { port } = server.address()
  await once(server.close(), "close")
  return port
}

export const nginxProgram = findProgram("nginx")

/** Serves a build as `models/statue` until the test ends, on a site that gzips everything else. Resolves to its URL. */
export async function startNginx(build) {
  const [directory, port] = [createTempDirectory(), await findFreePort()]
  const [, locations] = /```nginx\n([^`]*)```/.exec(readFileSync(join(root, "docs/hosting.md"), "utf8"))
  cpSync(build, join(directory, "models/statue"), { recursive: true })
  chmodSync(directory, 0o755)
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`)
  writeFileSync(
    join(directory, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; events {}
    http { access_log off; ${temporary.join(" ")} gzip on; gzip_types *;
      server { listen 127.0.0.1:${port}; root .; ${locations} } }`,
  )
  const nginx = spawn(nginxProgram, ["-p", directory, "-c", "nginx.conf", "-e", "stderr"], { stdio: "inherit" })
  onTestFinished(() => nginx.kill())
  const baseUrl = `http://127.0.0.1:${port}/`
  await expect.poll(() => fetch(`${baseUrl}models/statue/manifest.json`).then(Boolean, () => false)).toBe(true)
  return baseUrl
}
