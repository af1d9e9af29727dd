# Each file registers its own cases (benchmark.hpp).
benchmark_sources = files(
  'benchmark.cpp',
  'search.cpp',
  'soak.cpp',
  'traces.cpp',
  'workloads.cpp',
)

executable(
  'sluice-benchmark',
  benchmark_sources,
  objects: sluice_program.extract_all_objects(recursive: false),
  dependencies: [sim_dep],
  build_by_default: get_option('tests'),
)
