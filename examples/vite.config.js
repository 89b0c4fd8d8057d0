// The examples import "three-theia" as an application would, and find generated builds at /model and /teapot.
export default {
  appType: "mpa",
  publicDir: "../build/examples",
  cacheDir: "../build/vite",
  server: { host: "127.0.0.1" },
}
