subject = executable('subject', 'subject.cpp', dependencies: main_dep)

runner_tests = executable(
  'runner-tests',
  files('campaign_test.cpp', 'commands_test.cpp', 'crashes_test.cpp', 'program.cpp'),
  cpp_args: '-DSUBJECT_PROGRAM="@0@"'.format(subject.full_path()),
  dependencies: [suite_dep, dependency('nlohmann_json')],
)
test('runner', runner_tests, depends: subject, timeout: 300)
