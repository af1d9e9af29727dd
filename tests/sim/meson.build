test(
  'sim',
  executable(
    'sim-tests',
    files('checkers_test.cpp', 'clock_test.cpp', 'endings_test.cpp', 'stuck_test.cpp', 'verdicts_test.cpp'),
    include_directories: [core_internals, sim_internals],
    dependencies: suite_dep,
  ),
)

test('property-mistakes', files('mistakes.sh'), args: meson.get_compiler('cpp').cmd_array(), suite: 'project')
