test(
  'faults',
  executable(
    'faults-tests',
    files(
      'engine/coverage_test.cpp',
      'engine/details_test.cpp',
      'world/device_test.cpp',
      'engine/kinds_test.cpp',
      'script/script_test.cpp',
      'engine/stall_test.cpp',
      'engine/triggers_test.cpp',
    ),
    dependencies: suite_dep,
  ),
)
