plain_sources = files(
  'plain/descriptors.cpp',
  'plain/signals.cpp',
  'plain/sockets.cpp',
  'plain/threads.cpp',
  'plain/times.cpp',
)
plain_cases = static_library('plain-cases', plain_sources, cpp_args: guest_args)

guest_subject = executable('subject', 'subject.cpp', dependencies: posix_dep)
programs = [guest_subject, third_party]
program_args = [
  '-DSUBJECT_PROGRAM="@0@"'.format(guest_subject.full_path()),
  '-DTHIRD_PARTY="@0@"'.format(third_party.full_path()),
  get_option('b_sanitize') == 'address,undefined' ? '-DSUBJECT_IS_SANITIZED' : [],
]
if with_preempt
  programs += executable('preempted', 'preempted.cpp', dependencies: [posix_dep, preempt_dep])
  program_args += '-DPREEMPTED="@0@"'.format(programs[-1].full_path())
endif

posix_tests = executable(
  'posix-tests',
  files(
    '../runner/program.cpp',
    'containment_test.cpp',
    'differential_test.cpp',
    'libmodbus_test.cpp',
    'mixing_test.cpp',
    'runner_test.cpp',
    'threads_test.cpp',
  ),
  # A deadlock report takes its lines from the debug information.
  cpp_args: [program_args, '-g1'],
  link_whole: plain_cases,
  dependencies: [suite_dep, posix_dep, host_internals, dependency('libmodbus'), dependency('nlohmann_json')],
)
test('posix', posix_tests, depends: programs, timeout: 120)
