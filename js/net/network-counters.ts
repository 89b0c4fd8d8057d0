/** The figures of `stats.network`. */
export interface NetworkStats {
  /** Admitted pages and directory blocks that have not been requested yet. */
  queued: number
  inFlight: number
  completed: number
  requests: number
  aborted: number
  /** Requests that failed, plus pages that could not be decoded. */
  failures: number
  bytes: number
}

/** Counts the requests of one build that the core does not schedule: tiles, images and pages of formats 2 to 4. */
export class NetworkCounters implements NetworkStats {
  queued = 0
  inFlight = 0
  completed = 0
  requests = 0
  aborted = 0
  failures = 0
  bytes = 0
  /** True for formats 2 to 4, where the core's requests go to the transcoder and never reach the network. */
  replacesCoreCounts = false

  /** Returns the totals of the build, given the counts of the core's scheduler. */
  getTotals(coreCounts: NetworkStats): NetworkStats {
    const getTotal = (name: keyof NetworkStats): number =>
      this.replacesCoreCounts ? this[name] : this[name] + coreCounts[name]
    return {
      queued: this.queued + coreCounts.queued,
      inFlight: getTotal("inFlight"),
      completed: getTotal("completed"),
      requests: getTotal("requests"),
      aborted: getTotal("aborted"),
      // A corrupt legacy page arrives in a successful HTTP response, so only the core counts it as a failure.
      failures: this.replacesCoreCounts ? coreCounts.failures : getTotal("failures"),
      bytes: getTotal("bytes"),
    }
  }
}
