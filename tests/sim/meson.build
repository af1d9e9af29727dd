test(
  'sim',
  executable(
    'sim-tests',
    files(
      'checkers/checkers_test.cpp',
      'checkers/stuck_test.cpp',
      'checkers/verdicts_test.cpp',
      'executor/clock_test.cpp',
      'executor/endings_test.cpp',
    ),
    include_directories: [core_internals, sim_internals, traces_internals],
    dependencies: suite_dep,
  ),
)

test('property-mistakes', files('mistakes.sh'), args: meson.get_compiler('cpp').cmd_array(), suite: 'project')
