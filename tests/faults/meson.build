test(
  'faults',
  executable(
    'faults-tests',
    files(
      'coverage_test.cpp',
      'details_test.cpp',
      'device_test.cpp',
      'kinds_test.cpp',
      'script_test.cpp',
      'stall_test.cpp',
      'triggers_test.cpp',
    ),
    dependencies: suite_dep,
  ),
)
