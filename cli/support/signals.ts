import { constants } from "node:os"

/** By the shells' convention, a process that ends on a signal exits with this plus the signal's number. */
const SIGNAL_EXIT_STATUS_BASE = 128

/** Handles SIGINT, SIGTERM and SIGHUP by aborting the returned signal, so that the command can clean up and fail. */
export function createInterruptSignal(): AbortSignal {
  const controller = new AbortController()
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(name, () => {
      process.exitCode = SIGNAL_EXIT_STATUS_BASE + constants.signals[name]
      controller.abort(new Error("interrupted"))
    })
  }
  return controller.signal
}
