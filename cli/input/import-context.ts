import { dirname } from "node:path"
import type { InputSnapshot } from "../support/input-snapshot.ts"
import { FileFinder } from "./file-finder.ts"
import { ScratchFile } from "./scratch-file.ts"

/** The values of the flags that select what is read. */
export interface InputOptions {
  /** The name or index of the one mesh, object or solid to read. */
  mesh?: string
  up?: "y" | "z"
  /** False omits the textures. */
  textures?: boolean
  /** The directory trees that an input file may refer to, besides its own. */
  allowPath?: string[]
}

/** The state that the readers of one command's input files share. */
export class ImportContext implements Disposable {
  readonly options: InputOptions
  readonly scratchFile = new ScratchFile()
  /** Describes what the inputs contain and the output will not, such as "animations". */
  readonly ignoredFeatures = new Set<string>()
  readonly #snapshot: InputSnapshot | undefined
  readonly #fileFindersByDirectory = new Map<string, FileFinder>()

  /** `snapshot` receives each file that the inputs refer to. */
  constructor(options: InputOptions, snapshot?: InputSnapshot) {
    this.options = options
    this.#snapshot = snapshot
  }

  /** Returns the finder for the references of the input file `inputPath`, and for those of its material libraries. */
  getFileFinder(inputPath: string): FileFinder {
    return this.#fileFindersByDirectory.getOrInsertComputed(
      dirname(inputPath),
      () => new FileFinder(inputPath, { allowedDirectories: this.options.allowPath, snapshot: this.#snapshot }),
    )
  }

  [Symbol.dispose](): void {
    this.scratchFile[Symbol.dispose]()
  }
}
