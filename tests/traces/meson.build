traces_tests = executable(
  'traces-tests',
  files('file_tests.cpp', 'text_tests.cpp'),
  cpp_args: '-DTRACES_FOLDER="@0@"'.format(meson.project_source_root() / 'traces'),
  include_directories: traces_internals,
  dependencies: suite_dep,
)
test('traces', traces_tests)
