// `theia inspect --measure`: compares each level's declared error with its measured distance from the source.
import { detectFormat } from "../../input/formats.ts"
import { runNativeCommand } from "../../native/native-tool.ts"
import type { LevelMeasurement, StoredBuildFields } from "../../native/protocol.ts"
import { formatLength, formatPercent, formatTable } from "../../support/text-format.ts"
import { DISTANCE_COLUMNS } from "../common/report.ts"
import type { InspectOptions } from "./inspection.ts"

/** The field names are public: `--json` prints them. */
export interface Measurement {
  /** Whether every level satisfies `ERROR_CRITERION`. */
  honest: boolean
  /** The finest level is first. */
  levels: LevelMeasurement[]
}

const MIN_WITHIN_FRACTION = 0.99
const MAX_ERROR_RATIO = 2
const ERROR_CRITERION = "99% of the surface within its declared error, and none beyond twice that"

function meetsDeclaredError({ within, worst }: LevelMeasurement): boolean {
  return within >= MIN_WITHIN_FRACTION && worst <= MAX_ERROR_RATIO
}

export async function measureBuild(
  buildFields: StoredBuildFields,
  sourcePaths: string[],
  options: InspectOptions,
): Promise<Measurement> {
  // An inspection without --measure does not need the mesh readers.
  const { MeshInputs } = await import("../common/mesh-inputs.ts")
  using inputs = new MeshInputs(sourcePaths.map(detectFormat), options)
  await inputs.readScenes()
  const { levels } = await runNativeCommand(
    "measure",
    { ...buildFields, ...inputs.getFields(), threadCount: options.threads },
    { callbacks: inputs.getCallbacks(), inheritedDescriptor: inputs.scratchDescriptor },
  )
  return { honest: levels.every(meetsDeclaredError), levels }
}

function formatVerdict({ honest, levels }: Measurement): string {
  if (honest) return `Every level has ${ERROR_CRITERION}`
  const failingLevels = [...levels.keys()].filter((i) => !meetsDeclaredError(levels[i]))
  const verdict = `These levels do not have ${ERROR_CRITERION}: ${failingLevels.join(", ")}`
  if (meetsDeclaredError(levels[0])) return verdict
  return `${verdict}. Level 0 does not match this source: check the files, --mesh, --up and --target-tris`
}

/** Returns an empty string without a measurement. */
export function formatMeasurement(measurement: Measurement | undefined): string {
  if (!measurement) return ""
  const header = ["level", "declared from", "to", ...DISTANCE_COLUMNS, "within", "worst"]
  const rows = measurement.levels.map(({ declared, measured, within, worst }, i) => [
    String(i),
    ...[declared.min, declared.max, ...DISTANCE_COLUMNS.map((column) => measured[column])].map(formatLength),
    formatPercent(within),
    `${worst.toFixed(2)}x`,
  ])
  return `\n${formatTable([header, ...rows])}\n\n${formatVerdict(measurement)}\n`
}
