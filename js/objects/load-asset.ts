// Loads a build, together with the on-demand modules that its manifest requires.
import { type Material, MeshStandardMaterial } from "three"
import { CURRENT_FORMAT, type Manifest, type UncheckedLegacyManifest } from "../format/manifest.ts"
import { BuildFiles } from "../net/build-files.ts"
import { GpuArena } from "../render/gpu-arena.ts"
import type { MaterialSet, RenderAsset } from "../render/render-asset.ts"
import { registerAdapterFactory } from "../render/renderer-adapter.ts"
import { Asset, type AssetSource } from "../streaming/asset.ts"
import { StreamContext } from "../streaming/context.ts"
import type { ClusteredMeshOptions } from "../streaming/options.ts"
import { getDefaultWorkerCount } from "../streaming/page-decoder.ts"
import { createWebGLAdapter, loadWebGLTileSupport } from "../webgl/adapter.ts"

/** A build in any format, presented as format 5. */
interface OpenedBuild extends AssetSource {
  /** The caller's options, adjusted for the format. */
  options: ClusteredMeshOptions
  fetchHead: BuildFiles["fetchHead"]
}

type MaterialSetFactory = (asset: Asset, gpuArena: GpuArena) => MaterialSet

/** Prevents an `unhandledrejection` event if `promise` rejects before it is awaited. */
function suppressUnhandledRejection(promise: Promise<unknown>): void {
  promise.catch(() => {})
}

async function openBuild(
  manifest: Manifest | UncheckedLegacyManifest,
  files: BuildFiles,
  options: ClusteredMeshOptions,
): Promise<OpenedBuild> {
  if (manifest.format === CURRENT_FORMAT) return { manifest, files, options, fetchHead: files.fetchHead.bind(files) }
  const { openLegacyBuild } = await import("../legacy/index.ts")
  const legacyBuild = await openLegacyBuild(manifest, files)
  return {
    manifest: legacyBuild.manifest,
    files,
    rangeReader: legacyBuild,
    options: legacyBuild.adaptOptions(options),
    fetchHead: legacyBuild.fetchHead.bind(legacyBuild),
  }
}

function createUntexturedMaterialSet(materials: Material[]): MaterialSet {
  return {
    materials,
    isLoading: false,
    hasFailed: false,
    textureBytes: 0,
    onPass() {},
    dispose() {
      for (const material of materials) material.dispose()
    },
  }
}

async function loadMaterialSetFactory(manifest: Manifest, options: ClusteredMeshOptions): Promise<MaterialSetFactory> {
  if (options.material) return () => createUntexturedMaterialSet([])
  if (!manifest.materials)
    return () => createUntexturedMaterialSet([new MeshStandardMaterial({ vertexColors: !!manifest.colours })])
  const [{ createMaterialSet }] = await Promise.all([
    import("../materials/index.ts"),
    manifest.tiles && loadWebGLTileSupport(),
  ])
  return createMaterialSet
}

function createRenderAsset(
  asset: Asset,
  createMaterialSet: MaterialSetFactory,
  options: ClusteredMeshOptions,
): RenderAsset {
  const gpuArena = new GpuArena(asset, options.drawMode ?? "compact")
  asset.addResource(gpuArena)
  const materialSet = createMaterialSet(asset, gpuArena)
  asset.addResource({
    get externalBytes() {
      return materialSet.textureBytes
    },
    gpuBufferBytes: 0,
    dispose: () => materialSet.dispose(),
  })
  return { asset, gpuArena, materialSet }
}

/**
 * Resolves after two round trips, for the manifest and the head file, with the coarsest pages resident. Meanwhile, the
 * core compiles, the workers start, and the code for materials loads.
 */
export async function loadAsset(url: string, options: ClusteredMeshOptions): Promise<RenderAsset> {
  const { context = StreamContext.shared, fetch = globalThis.fetch, signal = new AbortController().signal } = options
  registerAdapterFactory(createWebGLAdapter)
  const files = new BuildFiles(url, fetch)
  const manifestReady = files.fetchManifest(signal)
  const coreReady = context.acquire()
  suppressUnhandledRejection(coreReady)
  try {
    if (!options.decoder) void context.decoder.startWorkers(options.decodeWorkers ?? getDefaultWorkerCount())
    const build = await openBuild(await manifestReady, files, options)
    const materialsReady = loadMaterialSetFactory(build.manifest, options)
    suppressUnhandledRejection(materialsReady)
    return await build.fetchHead(build.manifest.head, signal, async (head) => {
      const [createMaterialSet] = await Promise.all([materialsReady, coreReady])
      signal.throwIfAborted()
      context.memoryBudget = options.memoryBudget ?? context.memoryBudget
      const asset = Asset.create(context, build, head, build.options)
      return asset && createRenderAsset(asset, createMaterialSet, options)
    })
  } catch (error) {
    context.release()
    throw error
  }
}

/** Returns the value for the `material` field of a mesh that was loaded without the `material` option. */
export function getDefaultMaterial({ materialSet: { materials } }: RenderAsset): Material | Material[] {
  return materials.length > 1 ? [...materials] : materials[0]
}
