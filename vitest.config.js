import { defineConfig } from "vitest/config"
import { embeddedModulesPlugin } from "./scripts/lib/bundle.ts"

// The timeouts only end a hang, so they are long enough for any machine.
const MINUTE_MS = 60_000

export default defineConfig({
  plugins: [embeddedModulesPlugin],
  test: {
    testTimeout: 2 * MINUTE_MS,
    hookTimeout: 2 * MINUTE_MS,
    expect: { requireAssertions: true, poll: { timeout: MINUTE_MS } },
    projects: [
      // The default `maxWorkers` reserves one CPU core for the runner, which is mostly idle.
      { extends: true, test: { name: "js", include: ["test/js/**/*.test.js"], maxWorkers: "100%" } },
      { extends: true, test: { name: "cli", include: ["test/cli/**/*.test.js"], maxWorkers: "100%" } },
      {
        extends: true,
        test: {
          name: "smoke",
          include: ["smoke/**/*.test.js"],
          globalSetup: "smoke/support/global-setup.js",
          // The software GPU uses every CPU core, but a test spends half of its time waiting for frames and timers.
          maxWorkers: 2,
          sequence: { groupOrder: 1 },
        },
      },
    ],
  },
})
