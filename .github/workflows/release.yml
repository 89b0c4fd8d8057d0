# On a tag such as v1.2.3: packs the native tools of all platforms into one tarball, tests it on each, and publishes it.
# Started by hand, it does everything except publish.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  check:
    uses: ./.github/workflows/ci.yml

  pack:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: zig
          create-args: zig=0.15
      - name: Check the tag against the version and the changelog
        if: github.event_name == 'push'
        run: |
          test "$GITHUB_REF_NAME" = "v$(node -p 'require("./package.json").version')"
          grep --fixed-strings --line-regexp "## ${GITHUB_REF_NAME#v}" CHANGELOG.md
      - run: npm run build
      - run: PATH="$PATH:$MAMBA_ROOT_PREFIX/envs/zig/bin" npm run cross
      - name: Pack
        run: |
          # Provenance needs the package to name the repository that built it.
          npm pkg set repository.type=git repository.url="git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          npm pack --ignore-scripts --pack-destination build
          node -e 'import("./scripts/lib/sample-build.ts").then((sample) => sample.generateSample())'
      - uses: actions/upload-artifact@v4
        with:
          name: package
          path: |
            build/*.tgz
            build/sample.glb

  test-tarball:
    needs: pack
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-22.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - uses: actions/download-artifact@v5
        with:
          name: package
      - run: |
          echo '{}' > package.json
          npm install ./three-theia-*.tgz
          npx theia build sample.glb "out ü"
          npx theia build sample.glb "out ü" --force
          npx theia inspect "out ü"
          npx theia preview "out ü" --export site
          npx theia lod sample.glb levels

  publish:
    if: github.event_name == 'push'
    needs: [check, test-tarball]
    runs-on: ubuntu-24.04
    permissions:
      id-token: write
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 26
      - uses: actions/download-artifact@v5
        with:
          name: package
      # npm trusts this workflow by its identity, so there is no token. See CONTRIBUTING.md.
      - run: npm publish ./three-theia-*.tgz --provenance --access public
