// Validates the options of `load` before anything is fetched.
import { StreamContext } from "./context.ts"
import type { ClusteredMeshOptions, OcclusionOptions, SchedulerOptions } from "./options.ts"
import { PageDecoder } from "./page-decoder.ts"

export interface OptionRule {
  // biome-ignore lint/suspicious/noExplicitAny: a rule receives whatever the caller passed
  isValid(value: any): unknown
  /** Completes the sentence "The option must be ...". */
  expected: string
  /** The rules for the fields of an option that is an object. */
  fields?: Record<string, OptionRule>
}

export type OptionRules<Options> = Record<keyof Options, OptionRule>

const MIN_MEMORY_BUDGET_BYTES = 2 ** 20

function describeRange(min: number, max: number): string {
  return max < Number.POSITIVE_INFINITY ? `from ${min} to ${max}` : `of at least ${min}`
}

export function createNumberRule(min: number, max = Number.POSITIVE_INFINITY): OptionRule {
  return {
    isValid: (value) => typeof value === "number" && value >= min && value <= max,
    expected: `a number ${describeRange(min, max)}`,
  }
}

/** Infinity counts as an integer, so that it can mean "no limit". */
export function createIntegerRule(min: number, max = Number.POSITIVE_INFINITY): OptionRule {
  const numberRule = createNumberRule(min, max)
  return {
    isValid: (value) => numberRule.isValid(value) && value === Math.floor(value),
    expected: `an integer ${describeRange(min, max)}`,
  }
}

function createEnumRule(...values: unknown[]): OptionRule {
  return {
    isValid: (value) => values.includes(value),
    expected: values.map((value) => JSON.stringify(value)).join(" or "),
  }
}

function createObjectRule<Options>(fields: OptionRules<Options>): OptionRule {
  return { isValid: (value) => value && typeof value === "object", expected: "an object", fields }
}

export function createMeshOptionRules(): OptionRules<ClusteredMeshOptions> {
  const booleanRule = createEnumRule(true, false)
  const positiveRule: OptionRule = {
    isValid: (value) => typeof value === "number" && value > 0,
    expected: "a number greater than 0",
  }
  return {
    pixelError: positiveRule,
    detailCap: createIntegerRule(0),
    autoUpdate: booleanRule,
    frozen: booleanRule,
    debugColour: createEnumRule(0, 1, 2),
    budget: booleanRule,
    errorScale: positiveRule,
    protectMs: createNumberRule(0),
    centreBias: createNumberRule(0, 100),
    backfaceCull: booleanRule,
    backfaceMargin: createNumberRule(0),
    occlusionCull: booleanRule,
    cullMode: createEnumRule("refine", "hide"),
    occlusionBias: createNumberRule(0, 1),
    occlusionInterval: createIntegerRule(1),
    occlusion: createObjectRule<OcclusionOptions>({
      scale: createNumberRule(1, 256),
      cell: createIntegerRule(1, 64),
      sync: booleanRule,
    }),
    landingBudgetMs: createNumberRule(0),
    material: {
      isValid: (value) => [value].flat().every((item) => item?.isMaterial),
      expected: "a three.js material or an array of materials",
    },
    slots: createIntegerRule(1),
    memoryBudget: createNumberRule(MIN_MEMORY_BUDGET_BYTES),
    context: { isValid: (value) => value instanceof StreamContext, expected: "a StreamContext" },
    drawMode: createEnumRule("compact", "ranges"),
    scheduler: createObjectRule<SchedulerOptions>({
      concurrency: createIntegerRule(1, 1000),
      coalesceGap: createNumberRule(0),
      maxBatchBytes: createNumberRule(0),
      graceMs: createNumberRule(0),
      abortBelow: createNumberRule(0, 1),
      cooldownFrames: createNumberRule(0),
      valuePerByte: booleanRule,
    }),
    decodeWorkers: createIntegerRule(0, 16),
    decoder: { isValid: (value) => value instanceof PageDecoder, expected: "a PageDecoder" },
    pool: {
      isValid: (value) => typeof (value?.submit ?? value?.client) === "function",
      expected: "a fetch pool or a client of one",
    },
    fetch: { isValid: (value) => typeof value === "function", expected: "a function" },
    signal: { isValid: (value) => value?.throwIfAborted, expected: "an AbortSignal" },
  }
}

/**
 * Throws a `TypeError` for an unknown option or an invalid value. An undefined value is valid, and selects the default.
 * `className` and `prefix`, the path of a nested object, appear in the message.
 */
export function validateOptions(
  className: string,
  options: object,
  rules: Record<string, OptionRule>,
  prefix = "",
): void {
  for (const [name, value] of Object.entries(options)) {
    const path = prefix + name
    if (!Object.hasOwn(rules, name))
      throw new TypeError(`${className}: unknown option "${path}". Valid options: ${Object.keys(rules).join(", ")}.`)
    if (value === undefined) continue
    const { isValid, expected, fields } = rules[name]
    if (!isValid(value))
      throw new TypeError(`${className}: option "${path}" must be ${expected}, got ${String(value)}.`)
    if (fields) validateOptions(className, value, fields, `${path}.`)
  }
}
