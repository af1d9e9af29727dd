# One suite for simulated links and real ports.
wires_tests = executable(
  'wires-tests',
  files('listeners_test.cpp', 'outages_test.cpp', 'ports_test.cpp'),
  dependencies: [suite_dep, host_internals],
)
test('wires', wires_tests, args: '--test-case-exclude=*KernelNetwork*', timeout: 120)
