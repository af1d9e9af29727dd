test(
  'faults',
  executable(
    'faults-tests',
    files('device_test.cpp', 'kinds_test.cpp', 'script_test.cpp', 'triggers_test.cpp'),
    dependencies: suite_dep,
  ),
)
