posix_tests = executable(
  'posix-tests',
  files('asio_test.cpp', 'containment_test.cpp', 'differential_test.cpp', 'libmodbus_test.cpp', 'threads_test.cpp'),
  # With Asio 1.74, clang 19 would take coroutines that its headers lack.
  cpp_args: '-DBOOST_ASIO_DISABLE_CO_AWAIT',
  dependencies: [suite_dep, posix_dep, host_internals, dependency('libmodbus')],
)
test('posix', posix_tests, timeout: 120)
