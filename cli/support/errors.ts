// Formats errors for the user.
import { getSystemErrorMap } from "node:util"

const SYSTEM_ERROR_DESCRIPTIONS: Record<string, string> = {
  ENOTDIR: "a component of this path is a file, not a directory",
  EISDIR: "expected a file, got a directory",
  EACCES: "permission denied. Choose another path, or change its permissions",
  EROFS: "the file system is read-only. Choose another path",
  ENOSPC: "the disk is full. Free disk space, or choose another disk",
}

/** Returns the cause of a failed system call, with a remedy for the common ones. */
export function describeSystemError({ code = "", errno = 0 }: NodeJS.ErrnoException): string | undefined {
  return SYSTEM_ERROR_DESCRIPTIONS[code] ?? getSystemErrorMap().get(errno)?.[1]
}

/** Returns the message for any thrown value. A failed system call becomes "PATH: DESCRIPTION". */
export function formatError(error: unknown): string {
  // A `using` declaration throws this when its cleanup fails after another error.
  if (error instanceof SuppressedError) return `${formatError(error.suppressed)}\n${formatError(error.error)}`
  if (!(error instanceof Error)) return String(error)
  const { syscall, path, dest, message } = error as NodeJS.ErrnoException & { dest?: string }
  const description = syscall && describeSystemError(error)
  if (!description) return message
  const failedPath = dest ?? path
  return failedPath ? `${failedPath}: ${description}` : description
}

/** Runs `action`, and prefixes the message of any error with `context` unless it already names it. */
export async function withErrorContext<T>(context: string, action: () => T | Promise<T>): Promise<T> {
  try {
    return await action()
  } catch (error) {
    throw new Error(`${context}: ${formatError(error).replace(`${context}: `, "")}`, { cause: error })
  }
}

/** Returns the result of `action`, or undefined if it throws. */
export function tryOrUndefined<T>(action: () => T): T | undefined {
  try {
    return action()
  } catch {
    return undefined
  }
}
