// Checks manifest fields against rules, and reports the first field that breaks its rule.

/** Longer values are truncated in error messages. */
const MAX_VALUE_TEXT_LENGTH = 80

/** A manifest that cannot be used. */
export class ManifestError extends Error {
  /** The message without the manifest's location. */
  readonly problem: string

  /** `location` is the manifest's path or URL. */
  constructor(location: string, problem: string) {
    super(`${location}: ${problem}`)
    this.problem = problem
  }
}

/** A constraint on the value of a field. */
export interface Rule {
  /** Describes the valid values. It follows the word "expected" in error messages. */
  expected: string
  test(value: unknown): boolean
}

export const FINITE_NUMBER: Rule = { expected: "a finite number", test: Number.isFinite }
export const INTEGER: Rule = { expected: "an integer", test: Number.isInteger }
export const SAFE_INTEGER: Rule = { expected: "an integer below 2^53", test: Number.isSafeInteger }
export const OBJECT: Rule = { expected: "an object", test: (value) => typeof value === "object" && value !== null }

export function expectValue(expectedValue: number): Rule {
  return { expected: `${expectedValue}`, test: (value) => value === expectedValue }
}

/** Both bounds are inclusive. */
export function expectInteger(min: number, max: number): Rule {
  return {
    expected: `an integer from ${min} to ${max}`,
    test: (value) => typeof value === "number" && Number.isInteger(value) && value >= min && value <= max,
  }
}

export function expectPattern(pattern: RegExp, expected: string): Rule {
  return { expected, test: (value) => typeof value === "string" && pattern.test(value) }
}

export function expectTuple(length: number, itemRule: Rule = FINITE_NUMBER): Rule {
  return {
    expected: `an array of ${length} items, each ${itemRule.expected}`,
    test: (value) => Array.isArray(value) && value.length === length && value.every((item) => itemRule.test(item)),
  }
}

/** Formats a value of a manifest for an error message. */
export function formatValue(value: unknown): string {
  if (value === undefined) return "no value"
  try {
    const text = JSON.stringify(value)
    return text.length > MAX_VALUE_TEXT_LENGTH ? `${text.slice(0, MAX_VALUE_TEXT_LENGTH)}...` : text
  } catch {
    // JSON.parse accepts deeper nesting than JSON.stringify can serialize.
    return "a deeply nested value"
  }
}

/** Validates the fields of one manifest. Every method throws a `ManifestError` for an invalid field. */
export class ManifestValidator {
  readonly #location: string

  /** `location` is the manifest's path or URL. */
  constructor(location: string) {
    this.#location = location
  }

  /** `field` is the path of `value` in the manifest, such as `images[2].size`. */
  check(field: string, value: unknown, rule: Rule): void {
    if (!rule.test(value)) this.reject(field, value, rule.expected)
  }

  /** Checks that `items` is an array of 1 to `maxCount` items, and passes each item and its path to `checkItem`. */
  checkList<Item>(
    field: string,
    items: Item[],
    maxCount: number,
    checkItem: (field: string, item: Item) => void,
  ): void {
    if (!Array.isArray(items) || items.length === 0 || items.length > maxCount)
      this.reject(field, items, `an array of 1 to ${maxCount} items`)
    for (const [index, item] of items.entries()) checkItem(`${field}[${index}]`, item)
  }

  reject(field: string, value: unknown, expected: string): never {
    throw new ManifestError(
      this.#location,
      `invalid manifest field "${field}": expected ${expected}, got ${formatValue(value)}. Run "theia build" again.`,
    )
  }
}
