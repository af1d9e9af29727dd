covered = static_library(
  'subject-covered',
  files('subject_covered.cpp'),
  cpp_args: '-fsanitize-coverage=trace-pc',
  override_options: ['optimization=0'],
)

subject = executable(
  'subject',
  files(
    'subject.cpp',
    'subject_deep.cpp',
    'subject_verdicts.cpp',
    'subject_waits.cpp',
    '../../tools/benchmark/five_faults.cpp',
  ),
  link_with: covered,
  dependencies: [main_dep, dependency('libmodbus', include_type: 'system')],
)

runner_tests = executable(
  'runner-tests',
  files(
    'campaign_test.cpp',
    'commands_test.cpp',
    'crashes_test.cpp',
    'guided_test.cpp',
    'program.cpp',
    'releases_test.cpp',
    'searches_test.cpp',
    'sharing_test.cpp',
    'verdicts_test.cpp',
  ),
  cpp_args: [
    '-DSUBJECT_PROGRAM="@0@"'.format(subject.full_path()),
    '-DFIRST_RELEASE_FILES="@0@"'.format(meson.current_source_dir() / 'release-0.1.0'),
    get_option('b_sanitize') == 'address,undefined' ? '-DSUBJECT_IS_SANITIZED' : [],
  ],
  dependencies: [suite_dep, dependency('nlohmann_json')],
)
test('runner', runner_tests, depends: subject, timeout: 300)
test('registering', files('registering.sh'), args: subject, suite: 'project')
