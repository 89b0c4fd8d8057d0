// The CLI's side of native/commands/inputs.h, for every command that reads meshes.
import { toText } from "../../input/byte-string.ts"
import type { InputFile } from "../../input/formats.ts"
import { readScene, type Scene } from "../../input/gltf/scene.ts"
import { getSceneFields } from "../../input/gltf/scene-fields.ts"
import { ImportContext, type InputOptions } from "../../input/import-context.ts"
import type { MaterialDescription } from "../../input/material-description.ts"
import { readMeshFileMaterials } from "../../input/mesh-file-materials.ts"
import type { InputCallbacks, InputFields, MaterialRemapFields, OpenedInput } from "../../native/protocol.ts"
import { withErrorContext } from "../../support/errors.ts"
import type { InputSnapshot } from "../../support/input-snapshot.ts"
import type { MaterialSet } from "../../textures/image-files.ts"
import type { ImageStoreOptions } from "../../textures/image-store.ts"
import { mergeMaterials } from "../../textures/material-set.ts"

export class MeshInputs implements Disposable {
  /** The model's materials and images. It is set by the callback "resolveMaterials". */
  materialSet: MaterialSet = {}
  readonly #files: InputFile[]
  readonly #context: ImportContext
  readonly #imageOptions: ImageStoreOptions | undefined
  /** The scene of each glTF file, by input index. */
  readonly #scenes = new Map<number, Scene>()

  /**
   * `snapshot` receives each file that `files` refer to. Textures are omitted without `imageOptions`, and if
   * `options.textures` is false.
   */
  constructor(files: InputFile[], options: InputOptions, snapshot?: InputSnapshot, imageOptions?: ImageStoreOptions) {
    this.#files = files
    const textures = imageOptions !== undefined && options.textures !== false
    this.#context = new ImportContext({ ...options, textures }, snapshot)
    this.#imageOptions = this.#context.options.textures ? imageOptions : undefined
  }

  /** Describes what the inputs contain and the output will not. It is complete after "resolveMaterials". */
  get ignoredFeatures(): Set<string> {
    return this.#context.ignoredFeatures
  }

  /** The file of decoded geometry that the native tool must inherit, if `readScenes` has created one. */
  get scratchDescriptor(): number | undefined {
    return this.#context.scratchFile.descriptor
  }

  /** Parses the glTF files. Call it before starting the native tool, which parses the others. */
  async readScenes(): Promise<void> {
    for (const [inputIndex, { path, format }] of this.#files.entries()) {
      if (format.reader !== "gltf") continue
      this.#scenes.set(inputIndex, await withErrorContext(path, () => readScene(path, this.#context)))
    }
  }

  getFields(): InputFields {
    const { mesh, up } = this.#context.options
    const inputs = this.#files.map(({ path, format }) => ({
      path,
      format: format.reader === "gltf" ? "gltf" : format.extension,
    }))
    return { inputs, isZUp: up === "z", meshSelector: mesh || undefined }
  }

  getCallbacks(): InputCallbacks {
    return {
      getGltfScene: ({ inputIndex }) => getSceneFields(this.#scenes.get(inputIndex) as Scene),
      resolveMaterials: ({ inputs }) => this.#resolveMaterials(inputs),
    }
  }

  /** Prints the ignored features, if there are any. `outputName` is a phrase such as "the build". */
  printIgnoredFeatures(outputName: string): void {
    const features = [...this.ignoredFeatures]
    if (features.length > 0) console.error(`Omitted from ${outputName}: ${features.join("; ")}`)
  }

  [Symbol.dispose](): void {
    this.#context[Symbol.dispose]()
  }

  #describeMaterials(input: OpenedInput, inputIndex: number): (MaterialDescription | undefined)[] {
    const scene = this.#scenes.get(inputIndex)
    if (scene) return scene.materials
    // A feature's name may come from the file, so control characters are replaced before it reaches a terminal.
    for (const feature of input.ignoredFeatures) this.ignoredFeatures.add(toText(feature).replace(/\p{Cc}/gu, "?"))
    for (const warning of input.warnings) console.error(`Warning: ${this.#files[inputIndex].path} ${warning}`)
    return readMeshFileMaterials(this.#files[inputIndex], input, this.#context)
  }

  async #resolveMaterials(inputs: OpenedInput[]): Promise<MaterialRemapFields> {
    const descriptionsByInput = inputs.map((input, inputIndex) => this.#describeMaterials(input, inputIndex))
    const descriptions = descriptionsByInput.flat()
    const { materialSet, materialIndices } = await mergeMaterials(
      descriptions,
      this.#imageOptions,
      this.ignoredFeatures,
    )
    this.materialSet = materialSet

    const remaps: MaterialRemapFields["inputs"] = []
    let firstIndex = 0
    for (const { length } of descriptionsByInput) {
      const indices = materialIndices.slice(firstIndex, firstIndex + length)
      remaps.push({ materials: indices.map((mergedIndex) => ({ mergedIndex })) })
      firstIndex += length
    }
    return { keepColors: descriptions.some((description) => description?.vertexColors !== false), inputs: remaps }
  }
}
