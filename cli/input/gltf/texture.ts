// Reads a glTF material's reference to a texture.
import type { GLTF } from "@gltf-transform/core"
import { toByteString } from "../byte-string.ts"
import {
  createFileImageSource,
  type ImageSource,
  type TextureDescription,
  type UvTransform,
} from "../material-description.ts"
import type { GltfAsset } from "./asset.ts"
import { checkNumber, checkNumbers, checkUint, createMalformedError, getExtension, getItem } from "./json.ts"
import { decodeDataUri, isDataUri, listUriReferences } from "./uri.ts"

interface TextureTransform {
  offset?: number[]
  rotation?: number
  scale?: number[]
  texCoord?: number
}

function getTextureTransform(textureInfo: GLTF.ITextureInfo): TextureTransform {
  return getExtension<TextureTransform>(textureInfo, "KHR_texture_transform") ?? {}
}

export function getUvSetIndex(textureInfo: GLTF.ITextureInfo): number {
  return checkUint(getTextureTransform(textureInfo).texCoord ?? textureInfo.texCoord ?? 0, "a texture's UV set")
}

/** Returns the matrix that scales, then rotates, then translates. */
function composeUvTransform(transform: TextureTransform): UvTransform {
  const [offsetU, offsetV] = checkNumbers(transform.offset ?? [0, 0], 2, "a texture's offset")
  const [scaleU, scaleV] = checkNumbers(transform.scale ?? [1, 1], 2, "a texture's scale")
  const angle = checkNumber(transform.rotation ?? 0, "a texture's rotation")
  const cos = Math.cos(angle)
  const sin = Math.sin(angle)
  // Subtracting from zero, unlike negating, does not produce -0.
  return [cos * scaleU, sin * scaleV, offsetU, 0 - sin * scaleU, cos * scaleV, offsetV]
}

function createImageSource(asset: GltfAsset, imageIndex: number): ImageSource {
  const { uri, bufferView } = getItem(asset.json.images, imageIndex, "image")
  const name = `${asset.path}: image ${imageIndex}`
  if (bufferView !== undefined) return { name, read: () => asset.readBufferView(bufferView) }
  if (typeof uri !== "string") throw createMalformedError(`image ${imageIndex} has neither a URI nor a buffer view`)
  if (isDataUri(uri)) return { name, read: async () => decodeDataUri(uri) }
  return createFileImageSource(
    listUriReferences(uri),
    toByteString(asset.path),
    asset.context.getFileFinder(asset.path),
  )
}

/** Returns undefined for a texture without an image. */
export function readTexture(asset: GltfAsset, textureInfo: GLTF.ITextureInfo): TextureDescription | undefined {
  const { json } = asset
  const texture = getItem(json.textures, textureInfo.index, "texture")
  // A GPU-compressed image is the last choice: it cannot be decoded, so it only leads to an error that names it.
  const imageIndex =
    getExtension<GLTF.ITexture>(texture, "EXT_texture_webp", "EXT_texture_avif")?.source ??
    texture.source ??
    getExtension<GLTF.ITexture>(texture, "KHR_texture_basisu", "MSFT_texture_dds")?.source
  if (imageIndex === undefined) return undefined
  const sampler = texture.sampler === undefined ? {} : getItem(json.samplers, texture.sampler, "sampler")
  const readSamplerParameter = (name: "wrapS" | "wrapT" | "magFilter" | "minFilter") =>
    sampler[name] === undefined ? undefined : checkUint(sampler[name], `${name} of sampler ${texture.sampler}`)
  return {
    image: createImageSource(asset, imageIndex),
    transform: composeUvTransform(getTextureTransform(textureInfo)),
    wrapS: readSamplerParameter("wrapS"),
    wrapT: readSamplerParameter("wrapT"),
    magFilter: readSamplerParameter("magFilter"),
    minFilter: readSamplerParameter("minFilter"),
  }
}
