// Has the native tool simplify each input to a chain of levels.
import type { InputFile } from "../../input/formats.ts"
import { runNativeCommand } from "../../native/native-tool.ts"
import type { InputFields, LodChain, LodRequest } from "../../native/protocol.ts"
import type { InputSnapshot } from "../../support/input-snapshot.ts"
import { ProgressIndicator } from "../../support/progress.ts"
import type { MaterialSet } from "../../textures/image-files.ts"
import { MeshInputs } from "../common/mesh-inputs.ts"
import { MapProvider } from "./map-provider.ts"
import type { LodOptions } from "./options.ts"

export interface SimplifiedInputs {
  chains: LodChain[]
  materialSet: MaterialSet
  ignoredFeatures: string[]
}

/** The default error of the finest level, as a fraction of the tile's extent. */
const DEFAULT_FIRST_RELATIVE_ERROR = 1 / 400

function createRequest(inputFields: InputFields, outputDirectory: string, options: LodOptions): LodRequest {
  const firstError = options.firstError ?? DEFAULT_FIRST_RELATIVE_ERROR
  const errors = options.errors ?? Array.from({ length: options.levels }, (_, i) => firstError * options.step ** i)
  return {
    ...inputFields,
    outputDirectory,
    levels: errors.map((targetError) => ({ targetError })),
    areErrorsRelative: !options.errors && !options.firstError,
    normalWeight: options.normalWeight,
    uvWeight: options.uvWeight,
    lockBorder: options.lockBorder,
    // A level is shown where its error spans `screenError` pixels, so this gives one texel for each pixel.
    texelsPerError: options.screenError,
    threadCount: options.threads,
  }
}

/** Writes the files of the images and of each level's raw geometry and baked texture to `stagingPath`. */
export async function simplifyInputs(
  files: InputFile[],
  snapshot: InputSnapshot,
  stagingPath: string,
  options: LodOptions,
  signal: AbortSignal,
): Promise<SimplifiedInputs> {
  using progress = options.quiet ? undefined : new ProgressIndicator("Simplifying")
  using inputs = new MeshInputs(files, options, snapshot, { directory: stagingPath, signal })
  await inputs.readScenes()
  const mapProvider = new MapProvider(stagingPath)
  const allowsBaking = !options.keepUvs && options.uvWeight !== 0
  const { chains } = await runNativeCommand("lod", createRequest(inputs.getFields(), stagingPath, options), {
    callbacks: {
      ...inputs.getCallbacks(),
      prepareTextures() {
        // glTF has no bump maps.
        if (inputs.materialSet.materials?.some(({ bumpMap }) => bumpMap)) inputs.ignoredFeatures.add("bump maps")
        inputs.printIgnoredFeatures("the levels")
        return mapProvider.selectMaps(allowsBaking ? inputs.materialSet : {})
      },
      unpackMap: ({ inputIndex, mapIndex }) => mapProvider.unpackMap(inputIndex, mapIndex),
    },
    onProgress: (percent) => progress?.update(percent),
    inheritedDescriptor: inputs.scratchDescriptor,
    signal,
  })
  return { chains, materialSet: inputs.materialSet, ignoredFeatures: [...inputs.ignoredFeatures] }
}
