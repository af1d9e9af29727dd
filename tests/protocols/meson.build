protocols_tests = executable(
  'protocols-tests',
  files('libmodbus_tests.cpp', 'modbus_driver_tests.cpp', 'modbus_model_tests.cpp', 'scpi_tests.cpp'),
  include_directories: core_internals,
  dependencies: [suite_dep, dependency('libmodbus', include_type: 'system'), dependency('threads')],
)
test('protocols', protocols_tests, timeout: 300)
