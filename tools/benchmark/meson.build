# Each file registers its own cases (benchmark.hpp).
benchmark_sources = files(
  'benchmark.cpp',
  'traces.cpp',
  'workloads.cpp',
)

executable(
  'sluice-benchmark',
  benchmark_sources,
  dependencies: [sim_dep],
  build_by_default: get_option('tests'),
)
