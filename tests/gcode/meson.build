# The G-code streamer as a production program, against its model on a pty.
streamer_program = executable(
  'streamer-program',
  'streamer_program.cpp',
  include_directories: '../../scenarios',
  dependencies: traces_dep,
)

gcode_tests = executable(
  'gcode-tests',
  files('production_tests.cpp', 'protocol_tests.cpp'),
  with_guests ? files('incident_tests.cpp') : [],
  cpp_args: [
    '-DSTREAMER_PROGRAM="@0@"'.format(streamer_program.full_path()),
    '-DSLUICE_PROGRAM="@0@"'.format(sluice_program.full_path()),
  ],
  include_directories: ['../../scenarios', core_internals],
  dependencies: suite_dep,
)
test('gcode', gcode_tests, depends: [streamer_program, sluice_program], timeout: 300)
