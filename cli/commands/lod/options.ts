import type { InputOptions } from "../../input/import-context.ts"
import type { ExecutionOptions } from "../common/options.ts"

export type CompressionMethod = "meshopt" | "draco"

/** The values of the flags of `theia lod`, which command.ts describes. */
export interface LodOptions extends InputOptions, ExecutionOptions {
  errors?: number[]
  levels: number
  firstError?: number
  step: number
  screenError: number
  screenHeight: number
  fov: number
  normalWeight: number
  uvWeight: number
  keepUvs?: boolean
  lockBorder: boolean
  compress?: CompressionMethod
}
