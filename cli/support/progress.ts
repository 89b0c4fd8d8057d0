// Shows progress on standard error: one line that updates on a terminal, and otherwise one line for every 10%.

type OutputStream = Pick<NodeJS.WriteStream, "isTTY" | "write">

/** The remaining time is estimated only after this long, because the rate is unreliable before. */
const MIN_ESTIMATE_SECONDS = 2
const ERASE_TO_END_OF_LINE = "\x1b[K"

function formatDuration(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`
  return `${(seconds / 3600).toFixed(1)} h`
}

export class ProgressIndicator implements Disposable {
  readonly #label: string
  readonly #stream: OutputStream
  #lastDecile = -1
  #firstSample: { percent: number; seconds: number } | undefined

  constructor(label: string, stream: OutputStream = process.stderr) {
    this.#label = label
    this.#stream = stream
  }

  update(percent: number, seconds = process.uptime()): void {
    const text = `${this.#label} ${percent}%`
    const decile = Math.floor(percent / 10)
    if (this.#stream.isTTY) {
      this.#stream.write(`\r${text}${this.#formatEstimate(percent, seconds)}${ERASE_TO_END_OF_LINE}`)
    } else if (decile > this.#lastDecile) {
      this.#stream.write(`${text}\n`)
    }
    this.#lastDecile = decile
  }

  /** Erases the line on a terminal. */
  [Symbol.dispose](): void {
    if (this.#stream.isTTY) this.#stream.write(`\r${ERASE_TO_END_OF_LINE}`)
  }

  #formatEstimate(percent: number, seconds: number): string {
    this.#firstSample ??= { percent, seconds }
    const completedPercent = percent - this.#firstSample.percent
    const elapsedSeconds = seconds - this.#firstSample.seconds
    if (completedPercent === 0 || elapsedSeconds < MIN_ESTIMATE_SECONDS || percent === 100) return ""
    return `, about ${formatDuration((elapsedSeconds / completedPercent) * (100 - percent))} left`
  }
}

/** Returns the time since the process started, rounded to 10 ms. */
export function getElapsedSeconds(): number {
  return Number(process.uptime().toFixed(2))
}
