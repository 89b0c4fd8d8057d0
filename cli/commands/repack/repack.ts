// `theia repack`
import { realpathSync } from "node:fs"
import { basename, resolve } from "node:path"
import { getLegacyBuildBytes } from "../../../js/format/legacy-manifest.ts"
import { CURRENT_FORMAT } from "../../../js/format/manifest.ts"
import {
  type AnyManifest,
  listSecondaryManifests,
  openSourceBuild,
  resolveBuildDirectory,
} from "../../support/build-directory.ts"
import { BUILD_OUTPUT, commitBuild } from "../../support/build-output.ts"
import { OutputDirectory } from "../../support/output-directory.ts"
import { createInterruptSignal } from "../../support/signals.ts"
import { formatCount } from "../../support/text-format.ts"
import { formatBuildReport } from "../common/report.ts"
import { listRepairs } from "./legacy-source.ts"
import { rewriteBuild } from "./rewrite.ts"

export interface RepackOptions {
  format: number
  positionBits?: number
  threads?: number
  force?: boolean
}

const MIN_POSITION_BITS = 4
const MAX_POSITION_BITS = 24
/** Format 2 has no grid to keep, so it gets the finest one that builds in format 3 use. */
const FORMAT_2_POSITION_BITS = 20

const FORMAT_5_ONLY_FIELDS = ["materials", "images", "tiles", "roots", "detailCap"] as const

/** Lists the fields of `manifest` that `outputFormat` cannot store. */
function listLostFields(manifest: AnyManifest, outputFormat: number): string[] {
  if (manifest.format !== CURRENT_FORMAT || outputFormat === CURRENT_FORMAT) return []
  return FORMAT_5_ONLY_FIELDS.filter((field) => manifest[field])
}

/** Repacking in place deletes the source, which may be the only copy, so it must lose nothing. */
function checkInPlaceRepack(directory: string, filesToReplace: Set<string>, lostFields: string[]): void {
  const createError = (consequence: string) =>
    new Error(`repacking ${directory} in place would ${consequence}. Repack it into another directory`)
  const dependent = listSecondaryManifests(directory).find(({ requiredFile }) => filesToReplace.has(requiredFile))
  if (dependent) throw createError(`delete the files that ${dependent.name} needs`)
  if (lostFields.length > 0) throw createError(`lose its ${lostFields.join(", ")}`)
}

export async function runRepack(sourcePath: string, outputPath: string, options: RepackOptions): Promise<void> {
  const sourceDirectory = resolveBuildDirectory(sourcePath)
  const { manifest: source, snapshot } = openSourceBuild(sourceDirectory)
  const { format } = options
  const positionBits = options.positionBits ?? (source.format === 2 ? FORMAT_2_POSITION_BITS : undefined)
  if (positionBits !== undefined && (positionBits < MIN_POSITION_BITS || positionBits > MAX_POSITION_BITS))
    throw new Error(
      `--position-bits must be an integer from ${MIN_POSITION_BITS} to ${MAX_POSITION_BITS}, got ${positionBits}`,
    )
  if (source.format === CURRENT_FORMAT && format !== CURRENT_FORMAT && source.materials?.some(({ baked }) => baked))
    throw new Error(
      `${sourceDirectory} has baked levels, which have no UVs. Build the mesh again with --format ${format}`,
    )
  const lostFields = listLostFields(source, format)

  const signal = createInterruptSignal()
  using output = new OutputDirectory(outputPath, BUILD_OUTPUT, { force: options.force })
  if (realpathSync(sourceDirectory) === realpathSync(outputPath))
    checkInPlaceRepack(outputPath, output.listOwnFiles(), lostFields)
  if (lostFields.length > 0)
    console.error(`Omitted, because format ${format} cannot store them: ${lostFields.join(", ")}`)
  const legacyName = source.format === CURRENT_FORMAT ? undefined : source.name
  const { manifest, report, legacySource } = await snapshot.runChecked(() =>
    rewriteBuild(sourceDirectory, source, output.stagingPath, {
      format,
      positionBits,
      threadCount: options.threads,
      modelName: legacyName || basename(resolve(sourceDirectory)),
      signal,
    }),
  )
  commitBuild(output, manifest)

  console.log(formatBuildReport(report))
  if (source.format !== CURRENT_FORMAT && legacySource && format === CURRENT_FORMAT)
    for (const repair of listRepairs(source, legacySource)) console.log(`Repaired: ${repair}`)
  const sourceBytes = source.format === CURRENT_FORMAT ? source.bytes : getLegacyBuildBytes(source)
  const sizes = `${formatCount(sourceBytes)} bytes in format ${source.format} became ${formatCount(report.bytes)} in format ${format}`
  const percent = Math.round((100 * report.bytes) / sourceBytes)
  console.log(`Repacked ${sourceDirectory} into ${outputPath}: ${sizes} (${percent}%)`)
}
