subject = executable('subject', 'subject.cpp', dependencies: main_dep)

runner_tests = executable(
  'runner-tests',
  files('campaign_test.cpp', 'commands_test.cpp', 'crashes_test.cpp', 'program.cpp', 'searches_test.cpp'),
  cpp_args: [
    '-DSUBJECT_PROGRAM="@0@"'.format(subject.full_path()),
    get_option('b_sanitize') == 'address,undefined' ? '-DSUBJECT_IS_SANITIZED' : [],
  ],
  dependencies: [suite_dep, dependency('nlohmann_json')],
)
test('runner', runner_tests, depends: subject, timeout: 300)
test('registering', files('registering.sh'), args: subject, suite: 'project')
