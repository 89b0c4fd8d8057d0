const countFormat = new Intl.NumberFormat("en")

export const formatCount = (count: number): string => countFormat.format(count)

export const formatBytes = (bytes: number): string =>
  bytes < 1e6 ? `${Math.round(bytes / 1e3)} KB` : `${(bytes / 1e6).toFixed(1)} MB`

/** Rounds `length` to about 1/100,000 of the model's `radius`, in any units. */
export function formatLength(length: number, radius: number): string {
  const decimals = Math.min(Math.max(4 - Math.floor(Math.log10(radius)), 0), 20)
  return length.toFixed(decimals)
}
