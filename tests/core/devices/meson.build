test(
  'residents',
  executable(
    'residents-tests',
    files('port_test.cpp', 'resident_test.cpp', 'supervision_test.cpp'),
    dependencies: suite_dep,
  ),
)
