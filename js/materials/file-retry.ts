import { RetryPolicy } from "../net/retry-policy.ts"
import { isPermanentError, type StreamError } from "../net/stream-error.ts"

const FILE_RETRY_POLICY = new RetryPolicy({ initialDelayMs: 2000 })

/**
 * Returns the time at which to fetch an image or the tile index again, after all attempts of `BuildFiles.fetchFile`
 * have failed with `error`. Returns undefined unless it is a connection or server failure, which may end.
 */
export function getFileRetryTimeMs(error: StreamError): number | undefined {
  if (isPermanentError(error) || error.kind === "damaged") return undefined
  return performance.now() + FILE_RETRY_POLICY.getDelayMs(error, 1)
}
