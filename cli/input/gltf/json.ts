// Validated access to a glTF file's JSON, which may contain any value regardless of its declared types. Each
// `description` parameter names the value in error messages.

export const MAX_UINT32 = 2 ** 32 - 1

/** An error message quotes at most this much of a value. */
const MAX_QUOTED_LENGTH = 80

export function createMalformedError(problem: string): Error {
  return new Error(`${problem}. Export the file again`)
}

export function createValueError(description: string, expected: string, value: unknown): Error {
  const actual = JSON.stringify(value)?.slice(0, MAX_QUOTED_LENGTH) ?? "nothing"
  return createMalformedError(`${description} must be ${expected}, got ${actual}`)
}

/** Returns an empty array if `value` is missing. */
export function checkArray<T>(value: T[] | undefined, description: string): T[] {
  if (value === undefined) return []
  if (Array.isArray(value)) return value
  throw createValueError(description, "an array", value)
}

/** Returns the object at `index` in `items`. `itemType` is a noun such as "accessor". */
export function getItem<T>(items: T[] | undefined, index: number | undefined, itemType: string): T {
  const item = Array.isArray(items) && typeof index === "number" ? items[index] : undefined
  if (typeof item === "object" && item !== null) return item
  throw createMalformedError(`${itemType} ${JSON.stringify(index)} is referenced but does not exist`)
}

export function checkUint(value: number | undefined, description: string, max = Number.MAX_SAFE_INTEGER): number {
  if (value !== undefined && Number.isInteger(value) && value >= 0 && value <= max) return value
  throw createValueError(description, `an integer from 0 to ${max}`, value)
}

export function checkNumber(value: number, description: string): number {
  if (Number.isFinite(value)) return value
  throw createValueError(description, "a number", value)
}

export function checkNumbers(value: number[], count: number, description: string): number[] {
  if (Array.isArray(value) && value.length === count && value.every(Number.isFinite)) return value
  throw createValueError(description, `an array of ${count} numbers`, value)
}

/** Returns the data of the first of the extensions `names` that `owner` has. */
export function getExtension<T>(owner: { extensions?: Record<string, unknown> }, ...names: string[]): T | undefined {
  const candidates = names.map((name) => owner.extensions?.[name])
  return candidates.find((data) => typeof data === "object" && data !== null) as T | undefined
}
