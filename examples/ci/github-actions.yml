# .github/workflows/simulation.yml, for a Meson project whose test program is build/simulate.
name: simulation
on: [push, pull_request]

jobs:
  campaign:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - name: Install the compiler and Sluice's dependencies
        run: >
          apt-get update && apt-get install -y --no-install-recommends
          ca-certificates git g++ meson pkg-config libboost-context-dev capnproto libcapnp-dev
          libcli11-dev libfmt-dev libtomlplusplus-dev nlohmann-json3-dev libxxhash-dev
      - uses: actions/checkout@v4
        with:
          submodules: true
      - run: meson setup build --buildtype=release && meson compile -C build
      - run: build/simulate campaign --runs 100000 --require-coverage --junit sluice-out/junit.xml
      - name: Keep the traces and their timelines
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: sluice-out
          path: sluice-out
