# .gitlab-ci.yml, for a Meson project whose test program is build/simulate. Four jobs share the seeds of one campaign.
stages: [build, simulate, report]

variables:
  GIT_SUBMODULE_STRATEGY: recursive

default:
  image: debian:12
  before_script:
    - >
      apt-get update && apt-get install -y --no-install-recommends
      g++ meson pkg-config libboost-context-dev capnproto libcapnp-dev
      libcli11-dev libfmt-dev libtomlplusplus-dev nlohmann-json3-dev libxxhash-dev

build:
  stage: build
  script:
    - meson setup build --buildtype=release && meson compile -C build
  artifacts:
    paths: [build/simulate]

campaign:
  stage: simulate
  parallel: 4
  # The verdict is the merge's, which also fails if a shard is missing.
  allow_failure: true
  script:
    - build/simulate campaign --runs 1000000 --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out shards
  artifacts:
    when: always
    paths: [shards]

report:
  stage: report
  script:
    - build/simulate merge shards --out sluice-out --junit sluice-out/junit.xml --require-coverage
  artifacts:
    when: always
    paths: [sluice-out]
    reports:
      junit: sluice-out/junit.xml
