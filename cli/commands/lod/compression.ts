// Encodes a level as GLB, with optional geometry compression that keeps the borders of adjacent tiles identical.
import { type Document, Logger, NodeIO } from "@gltf-transform/core"
import {
  ALL_EXTENSIONS,
  EXTMeshoptCompression,
  KHRDracoMeshCompression,
  KHRMeshQuantization,
} from "@gltf-transform/extensions"
import type { LodChain } from "../../native/protocol.ts"
import type { CompressionMethod } from "./options.ts"

export interface GlbEncoder {
  /** The largest distance that compression moves a vertex, in source units. */
  maxDisplacement: number
  encode(document: Document, chain: LodChain): Promise<Uint8Array>
}

interface DracoModule {
  ExpertEncoder: new () => {
    SetAttributeQuantization(attributeId: number, bits: number): void
    SetAttributeExplicitQuantization(
      attributeId: number,
      bits: number,
      componentCount: number,
      origin: number[],
      range: number,
    ): void
  }
}

/** Draco's grid has at least this many steps for the smallest target error of any level, within the limits below. */
const DRACO_STEPS_PER_ERROR = 64
const MIN_DRACO_POSITION_BITS = 14
const MAX_DRACO_POSITION_BITS = 24
const DRACO_UV_BITS = 16
/** Positions are the first attribute of every primitive. */
const DRACO_POSITION_ATTRIBUTE_ID = 0

/** Returns a cubic grid that contains every tile, in source coordinates. */
function computeSharedGrid(chains: LodChain[]): { min: number[]; extent: number; bits: number } {
  const min = Array(3).fill(Number.POSITIVE_INFINITY)
  const max = Array(3).fill(Number.NEGATIVE_INFINITY)
  for (const { origin, localBounds } of chains) {
    for (let axis = 0; axis < 3; axis++) {
      min[axis] = Math.min(min[axis], origin[axis] + localBounds.min[axis])
      max[axis] = Math.max(max[axis], origin[axis] + localBounds.max[axis])
    }
  }
  const extent = Math.max(...max.map((value, axis) => value - min[axis]))
  const minError = chains.reduce((error, { levels }) => Math.min(error, levels[0].targetError), extent)
  const requiredBits = Math.ceil(Math.log2((DRACO_STEPS_PER_ERROR * extent) / minError))
  return { min, extent, bits: Math.min(Math.max(requiredBits, MIN_DRACO_POSITION_BITS), MAX_DRACO_POSITION_BITS) }
}

/** Draco quantizes positions, so every tile and level uses the same grid. */
async function createDracoEncoder(io: NodeIO, chains: LodChain[]): Promise<GlbEncoder> {
  const { min, extent, bits } = computeSharedGrid(chains)
  const { default: draco } = await import("draco3dgltf")
  const module = (await draco.createEncoderModule()) as unknown as DracoModule
  // The grid's corner, relative to the origin of the tile that is being encoded.
  let localGridOrigin = min
  // glTF-Transform overrides a `quantizationVolume` that is a box, so the grid is set on the encoder itself.
  class ExpertEncoder extends module.ExpertEncoder {
    override SetAttributeQuantization(attributeId: number, defaultBits: number): void {
      if (attributeId === DRACO_POSITION_ATTRIBUTE_ID)
        this.SetAttributeExplicitQuantization(attributeId, bits, 3, localGridOrigin, extent)
      else super.SetAttributeQuantization(attributeId, defaultBits)
    }
  }
  io.registerDependencies({ "draco3d.encoder": Object.create(module, { ExpertEncoder: { value: ExpertEncoder } }) })
  const gridStep = extent / (2 ** bits - 1)
  return {
    // Rounding moves a vertex by at most half the diagonal of a cell.
    maxDisplacement: gridStep * (Math.sqrt(3) / 2),
    encode(document, { origin }) {
      localGridOrigin = min.map((value, axis) => value - origin[axis])
      document
        .createExtension(KHRDracoMeshCompression)
        .setRequired(true)
        .setEncoderOptions({ quantizationBits: { TEX_COORD: DRACO_UV_BITS } })
      return io.writeBinary(document)
    },
  }
}

/** meshopt's filters quantize normals, and leave positions exact. */
async function createMeshoptEncoder(io: NodeIO): Promise<GlbEncoder> {
  const { MeshoptEncoder } = await import("meshoptimizer/encoder")
  await MeshoptEncoder.ready
  io.registerDependencies({ "meshopt.encoder": MeshoptEncoder })
  return {
    maxDisplacement: 0,
    encode(document) {
      const method = EXTMeshoptCompression.EncoderMethod.FILTER
      document.createExtension(EXTMeshoptCompression).setRequired(true).setEncoderOptions({ method })
      document.createExtension(KHRMeshQuantization).setRequired(true)
      return io.writeBinary(document)
    },
  }
}

export async function createGlbEncoder(method: CompressionMethod | undefined, chains: LodChain[]): Promise<GlbEncoder> {
  const io = new NodeIO().setLogger(new Logger(Logger.Verbosity.ERROR)).registerExtensions(ALL_EXTENSIONS)
  if (method === "draco") return createDracoEncoder(io, chains)
  if (method === "meshopt") return createMeshoptEncoder(io)
  return { maxDisplacement: 0, encode: (document) => io.writeBinary(document) }
}
