// The options that several commands share, and parsers for option values.
import { statSync } from "node:fs"
import { type Command, InvalidArgumentError, Option } from "commander"

/** The values of `declareExecutionOptions`. */
export interface ExecutionOptions {
  force?: boolean
  threads?: number
  quiet?: boolean
  json?: boolean
}

const MAX_THREAD_COUNT = 1024

/** Accepts up to nine digits. The code that uses the value checks its range. */
export function parseInteger(text: string): number {
  if (/^\d{1,9}$/.test(text)) return Number(text)
  throw new InvalidArgumentError("Expected a non-negative integer.")
}

export function parsePositiveInteger(text: string): number {
  const value = parseInteger(text)
  if (value > 0) return value
  throw new InvalidArgumentError("Expected an integer greater than zero.")
}

export function parsePositiveNumber(text: string): number {
  const value = Number(text)
  if (value > 0 && Number.isFinite(value)) return value
  throw new InvalidArgumentError("Expected a number greater than zero, with a point as the decimal separator.")
}

/** Returns a parser for numbers from `min` to `max`, inclusive. */
export function createRangeParser(min: number, max: number, parse: (text: string) => number = Number.parseFloat) {
  return (text: string): number => {
    const value = parse(text)
    // The comparison with `Number` rejects trailing characters, which `parseFloat` ignores.
    if (value === Number(text) && value >= min && value <= max) return value
    throw new InvalidArgumentError(`Expected a number from ${min} to ${max}.`)
  }
}

/** The units K, M, G and T are powers of 1024. */
export function parseByteSize(text: string): number {
  const [, amount, unit] = /^(\d{1,6}(?:\.\d+)?) ?([KMGT])(?:i?B)?$/i.exec(text) ?? []
  const unitBytes = unit ? 1024 ** ("KMGT".indexOf(unit.toUpperCase()) + 1) : 0
  const bytes = Math.floor(Number(amount) * unitBytes)
  if (bytes > 0) return bytes
  throw new InvalidArgumentError("Expected a size with a unit, such as 512M or 2G.")
}

export function parseExistingDirectory(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path
  throw new InvalidArgumentError("No such directory.")
}

export function parseOutputFormat(text: string): number {
  if (/^[345]$/.test(text)) return Number(text)
  throw new InvalidArgumentError("Expected 3, 4 or 5.")
}

export function createThreadsOption(): Option {
  const option = new Option("--threads <n>", "number of threads (default: one for each core)")
  return option.argParser(createRangeParser(1, MAX_THREAD_COUNT, parseInteger))
}

/** The option may repeat. Its value is `InputOptions.allowPath`. */
export function createAllowPathOption(): Option {
  const description = "also read files that the model refers to in this directory tree (may be repeated)"
  return new Option("--allow-path <directory>", description).argParser((path, previousPaths: string[] = []) => [
    ...previousPaths,
    parseExistingDirectory(path),
  ])
}

/** Declares the options of `InputOptions` that affect geometry. */
export function declareGeometryOptions(command: Command): Command {
  return command
    .option("--mesh <name|index>", "read one mesh, object or solid instead of the entire scene")
    .addOption(new Option("--up <axis>", "up axis of the source").choices(["y", "z"]).default("y"))
    .addOption(createAllowPathOption())
}

/** Declares the options of `InputOptions`. */
export function declareInputOptions(command: Command): Command {
  return declareGeometryOptions(command.optionsGroup("Input:")).option("--no-textures", "omit the textures")
}

export function declareExecutionOptions(command: Command): Command {
  return command
    .optionsGroup("Execution:")
    .option("--force", "write to a directory that is not empty, replacing this command's earlier output")
    .addOption(createThreadsOption())
    .option("--quiet", "print only errors, warnings and omitted features")
    .option("--json", "print one JSON object instead of the table")
}

/** Splits the arguments `<files...> <directory>`, and exits with a usage error if there are too few. */
export function splitPaths(command: Command, paths: string[]): { inputPaths: string[]; outputPath: string } {
  if (paths.length < 2) command.error("error: expected at least one mesh file, followed by the output directory")
  return { inputPaths: paths.slice(0, -1), outputPath: paths[paths.length - 1] }
}
