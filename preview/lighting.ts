// An environment map for reflections, and directional lights attached to the camera, so that the visible side is always
// lit. Together they render a diffuse surface that faces the camera at about its base color.
import {
  type Camera,
  Color,
  DataTexture,
  DirectionalLight,
  EquirectangularReflectionMapping,
  HemisphereLight,
  LinearFilter,
  type Material,
  MathUtils,
  MeshStandardMaterial,
  type Scene,
} from "three"

const SKY_INTENSITY = 1.2

/** The map is a vertical gradient with four bright spots just above the horizon. */
function createSky(): DataTexture {
  const [width, height] = [64, 32]
  const texels = new Uint8Array(width * height * 4).fill(255)
  for (let i = 0; i < width * height; i++) {
    const [azimuth, elevation] = [(i % width) / width, Math.floor(i / width) / (height - 1)]
    const highlight = Math.max(0, Math.cos(8 * Math.PI * azimuth)) * Math.exp(-(((elevation - 0.6) / 0.12) ** 2))
    texels.fill(255 * (0.1 + 0.3 * MathUtils.smoothstep(elevation, 0.2, 0.8) + 0.6 * highlight), 4 * i, 4 * i + 3)
  }
  const sky = new DataTexture(texels, width, height)
  sky.mapping = EquirectangularReflectionMapping
  sky.magFilter = sky.minFilter = LinearFilter
  sky.needsUpdate = true
  return sky
}

/** Approximates the environment map's irradiance on a diffuse surface. */
function createSkylight(): HemisphereLight {
  return new HemisphereLight(new Color().setScalar(0.44), new Color().setScalar(0.16), Math.PI * SKY_INTENSITY)
}

function isReflective(material: Material): boolean {
  if (!(material instanceof MeshStandardMaterial)) return false
  return material.metalness > 0 || material.roughness < 0.7 || !!material.roughnessMap
}

/** Prefiltering the environment map delays the first frame, by seconds without a GPU, so only reflective materials get it. */
export function addLighting(scene: Scene, camera: Camera, materials: Material[]): void {
  if (materials.some(isReflective))
    Object.assign(scene, { environment: createSky(), environmentIntensity: SKY_INTENSITY })
  else scene.add(createSkylight())
  const lights = [
    [0xfff6ea, 2.2, [-0.55, 0.6, 0.7]],
    [0xdce6ff, 0.7, [0.9, 0.1, -0.1]],
  ] as const
  for (const [color, intensity, position] of lights) {
    const light = new DirectionalLight(color, intensity)
    light.position.fromArray(position)
    light.target = camera
    camera.add(light)
  }
  scene.add(camera)
}
