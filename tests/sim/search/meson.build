test(
  'search',
  executable(
    'search-tests',
    files('exhaust_test.cpp', 'shrink_test.cpp', 'strategy_test.cpp', 'sweep_test.cpp'),
    objects: sluice_program.extract_all_objects(recursive: false),
    include_directories: [core_internals, sim_internals, traces_internals, '../../../scenarios', '../../../tools/benchmark'],
    dependencies: suite_dep,
  ),
)

test(
  'recorded-traces',
  files('recorded.sh'),
  args: [sluice_program, meson.project_source_root() / 'traces/recorded'],
)
