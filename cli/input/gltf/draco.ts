// Decodes one Draco primitive, by having glTF-Transform read a document that contains nothing else.
import { type GLTF, Logger, NodeIO } from "@gltf-transform/core"
import { KHRDracoMeshCompression } from "@gltf-transform/extensions"
import draco from "draco3dgltf"
import { UINT32 } from "./accessor.ts"
import { createMalformedError } from "./json.ts"

export interface DracoAttribute {
  /** The attribute's unique id in the Draco data. */
  id: number
  accessor: GLTF.IAccessor
}

export interface DecodedAccessor {
  values: NodeJS.TypedArray
  count: number
  componentType: number
}

const BUFFER_URI = "data.bin"

let ioPromise: Promise<NodeIO> | undefined

async function createIo(): Promise<NodeIO> {
  return new NodeIO()
    .setLogger(new Logger(Logger.Verbosity.SILENT))
    .registerExtensions([KHRDracoMeshCompression])
    .registerDependencies({ "draco3d.decoder": await draco.createDecoderModule() })
}

function createWrapperJson(byteLength: number, attributes: DracoAttribute[]): GLTF.IGLTF {
  const extensionName = KHRDracoMeshCompression.EXTENSION_NAME
  const assignSemantics = (values: number[]) => Object.fromEntries(values.map((value, i) => [`_${i}`, value]))
  const primitive = {
    attributes: assignSemantics([...attributes.keys()]),
    indices: attributes.length,
    extensions: { [extensionName]: { bufferView: 0, attributes: assignSemantics(attributes.map(({ id }) => id)) } },
  }
  return {
    asset: { version: "2.0" },
    extensionsUsed: [extensionName],
    buffers: [{ uri: BUFFER_URI, byteLength }],
    bufferViews: [{ buffer: 0, byteLength }],
    accessors: [
      ...attributes.map(({ accessor: { type, componentType } }) => ({ type, componentType, count: 0 })),
      { type: "SCALAR", componentType: UINT32, count: 0 },
    ],
    meshes: [{ primitives: [primitive] }],
  }
}

/** Resolves to an accessor for each of `attributes`, followed by one for the triangle indices. */
export async function decodeDraco(
  bytes: Uint8Array,
  attributes: DracoAttribute[],
  description: string,
): Promise<DecodedAccessor[]> {
  ioPromise ??= createIo()
  const io = await ioPromise
  try {
    const resources = { [BUFFER_URI]: bytes as Uint8Array<ArrayBuffer> }
    const document = await io.readJSON({ json: createWrapperJson(bytes.length, attributes), resources })
    const accessors = document.getRoot().listAccessors()
    return accessors.map((accessor) => ({
      values: accessor.getArray() as NodeJS.TypedArray,
      count: accessor.getCount(),
      componentType: accessor.getComponentType(),
    }))
  } catch {
    throw createMalformedError(`the Draco data of ${description} is corrupt, or needs more than 2 GiB to decode`)
  }
}
