test(
  'residents',
  executable(
    'residents-tests',
    files('doubt_test.cpp', 'port_test.cpp', 'resident_test.cpp', 'shut_down_test.cpp', 'supervision_test.cpp'),
    dependencies: suite_dep,
  ),
)
