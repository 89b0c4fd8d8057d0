// Formats numbers, lists and tables for the terminal.

/** Separates thousands with commas. `toLocaleString` would make every command load locale data. */
export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",")
}

/** Rounds `length` to three significant digits. */
export function formatLength(length: number): string {
  return String(Number(length.toPrecision(3)))
}

/** Rounds `fraction` down to a tenth of a percent, so that only 1 prints as 100%. */
export function formatPercent(fraction: number): string {
  return `${Math.floor(fraction * 1000) / 10}%`
}

/** Returns "a, b or c" for two or more `items`. */
export function formatAlternatives(items: string[]): string {
  return `${items.slice(0, -1).join(", ")} or ${items.at(-1)}`
}

/** Right-aligns each column, with two spaces between columns. */
export function formatTable(rows: string[][]): string {
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)))
  return rows.map((row) => row.map((cell, column) => cell.padStart(widths[column])).join("  ")).join("\n")
}
