// Reads and compares images of a canvas, as `{ width, height, data }` in RGBA. Where nothing is drawn, alpha is 0.

/** Call it in the same task as the render. */
export function readImage(gl) {
  const { drawingBufferWidth: width, drawingBufferHeight: height } = gl
  const data = new Uint8Array(4 * width * height)
  gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, data)
  return { width, height, data }
}

/** Reads a canvas of any context type. Call it in the same task as the render. */
export function copyImage(canvas) {
  const { width, height } = canvas
  const copy = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true })
  copy.scale(1, -1)
  copy.drawImage(canvas, 0, -height)
  return copy.getImageData(0, 0, width, height)
}

/** Whether a pixel is drawn, with all those within `margin` of it that are in the image. */
function isInterior({ width, height, data }, pixel, margin) {
  const [x, y] = [pixel % width, Math.floor(pixel / width)]
  for (let row = Math.max(y - margin, 0); row <= Math.min(y + margin, height - 1); row++)
    for (let column = Math.max(x - margin, 0); column <= Math.min(x + margin, width - 1); column++)
      if (data[4 * (row * width + column) + 3] === 0) return false
  return true
}

/**
 * - `psnr`: in decibels, over the pixels that either draws. Infinite for equal images, and NaN for two empty ones
 * - `holes`: pixels that `image` leaves empty, more than `margin` pixels inside the reference's outline
 * - `covered`: the fraction of all pixels that the reference draws
 */
export function compareImages(image, reference, margin = 2) {
  const [actual, expected] = [image.data, reference.data]
  let [squaredError, unionCount, covered, holes] = [0, 0, 0, 0]
  for (let offset = 0; offset < actual.length; offset += 4) {
    if (expected[offset + 3] > 0) covered++
    else if (actual[offset + 3] === 0) continue
    unionCount++
    if (actual[offset + 3] === 0 && isInterior(reference, offset / 4, margin)) holes++
    for (let channel = offset; channel < offset + 3; channel++)
      squaredError += (actual[channel] - expected[channel]) ** 2
  }
  return {
    psnr: 10 * Math.log10((3 * 255 ** 2 * unionCount) / squaredError),
    holes,
    covered: (4 * covered) / actual.length,
  }
}

/** Counts the hues, out of 36, that each cover at least 0.1% of the image. Gray pixels have no hue. */
export function countHues({ data }) {
  const pixels = new Array(36).fill(0)
  for (let offset = 0; offset < data.length; offset += 4) {
    const [red, green, blue] = data.subarray(offset, offset + 3)
    const [x, y] = [2 * red - green - blue, Math.sqrt(3) * (green - blue)]
    if (Math.hypot(x, y) > 40) pixels[Math.round((18 * Math.atan2(y, x)) / Math.PI + 36) % 36]++
  }
  return pixels.filter((count) => count > data.length / 4000).length
}
