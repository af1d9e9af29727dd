traces_tests = executable(
  'traces-tests',
  files(
    'explanation_tests.cpp',
    'export_tests.cpp',
    'file_tests.cpp',
    'page_tests.cpp',
    'recorder_tests.cpp',
    'ring_tests.cpp',
    'stand_in_order_tests.cpp',
    'stand_in_tests.cpp',
    'text_tests.cpp',
  ),
  cpp_args: '-DTRACES_FOLDER="@0@"'.format(meson.project_source_root() / 'traces'),
  include_directories: traces_internals,
  dependencies: [suite_dep, dependency('libxxhash'), dependency('nlohmann_json'), dependency('threads')],
)
test('traces', traces_tests, args: '--test-suite-exclude=browser')
test('pages', traces_tests, args: '--test-suite=browser', suite: 'project', timeout: 200)
test(
  'scenario-pages',
  find_program('env'),
  args: ['node', files('browser/scenarios.mjs'), sluice_program],
  suite: 'project',
  timeout: 200,
)
test(
  'page-types',
  find_program('env'),
  args: ['tsc', '--project', meson.project_source_root() / 'traces/page'],
  suite: 'project',
  timeout: 100,
)
