test(
  'search',
  executable(
    'search-tests',
    files('shrink_test.cpp'),
    include_directories: [core_internals, sim_internals],
    dependencies: suite_dep,
  ),
)
