host_internals = declare_dependency(include_directories: core_internals)

host_subject = executable(
  'host-subject',
  'subject.cpp',
  cpp_args: meson.get_compiler('cpp').get_supported_arguments('-g', '-femit-class-debug-always', '-fstandalone-debug'),
  include_directories: '../..',
  dependencies: [sim_dep, host_internals],
)

host_tests = executable(
  'host-tests',
  files(
    'blocking_tests.cpp',
    'closing_tests.cpp',
    'conformance_tests.cpp',
    'helper_process_tests.cpp',
    'helper_tests.cpp',
    'lines_tests.cpp',
    'loop_tests.cpp',
    'memory_tests.cpp',
    'port_tests.cpp',
    'process_tests.cpp',
    'serial_driver.cpp',
    'stopping_tests.cpp',
  ),
  cpp_args: [
    '-DHOST_SUBJECT="@0@"'.format(host_subject.full_path()),
    '-DGDB_HELPER="@0@"'.format(meson.project_source_root() / 'tools/gdb/sluice.py'),
  ],
  dependencies: [suite_dep, host_internals],
)
test('host', host_tests, depends: host_subject, timeout: 180)
