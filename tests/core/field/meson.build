# The bundled drivers and the scan, in production, against other processes.
field_scenarios = include_directories('../../../scenarios')
modbus_peer = executable('modbus-peer', 'modbus_peer.cpp', dependencies: dependency('libmodbus', include_type: 'system'))
scan_program = executable(
  'scan-program',
  'scan_program.cpp',
  include_directories: [field_scenarios, faults_include],
  dependencies: traces_dep,
)

field_tests = executable(
  'field-tests',
  files('modbus_tests.cpp', 'scan_tests.cpp'),
  cpp_args: [
    '-DMODBUS_PEER="@0@"'.format(modbus_peer.full_path()),
    '-DSCAN_PROGRAM="@0@"'.format(scan_program.full_path()),
  ],
  include_directories: [field_scenarios, core_internals],
  dependencies: suite_dep,
)
test('field', field_tests, depends: [modbus_peer, scan_program], timeout: 300)
