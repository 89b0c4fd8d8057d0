# The toolchain that `npm run build` creates, in a cache outside the checkout, when the PATH has none.
# scripts/lib/toolchain.js adds GCC 16 if the PATH has no C23 compiler.
name: theia
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cmake>=4.4
  - emscripten=4.0.9 # Its Binaryen is too old to optimize its output, so the build uses the npm package `binaryen`.
  - meshoptimizer>=1.0.1
  - ninja
  - xxhash>=0.8
