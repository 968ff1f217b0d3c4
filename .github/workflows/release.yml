name: release

on:
  push:
    tags: ["v*"]

permissions: {}

jobs:
  draft:
    runs-on: ubuntu-latest
    permissions:
      contents: write # to create the release
    steps:
      - run: gh release create "${GITHUB_REF_NAME}" --repo "${GITHUB_REPOSITORY}" --draft --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}

  binary:
    needs: draft
    strategy:
      matrix:
        os: [ubuntu-22.04, ubuntu-22.04-arm, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    permissions:
      contents: write # to attach the archive
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - shell: bash
        run: |
          cargo install --locked --path . --root dist
          dist/bin/agent-audit scan .
          archive="agent-audit-${GITHUB_REF_NAME}-$(rustc --print host-tuple).tar.gz"
          cp LICENSE-APACHE LICENSE-MIT dist/bin
          tar -czf "${archive}" -C dist/bin .
          openssl dgst -sha256 -r "${archive}" >"${archive}.sha256"
          gh release upload "${GITHUB_REF_NAME}" "${archive}" "${archive}.sha256"
        env:
          GH_TOKEN: ${{ github.token }}
