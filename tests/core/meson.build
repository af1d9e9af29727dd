test(
  'core',
  executable(
    'core-tests',
    files(
      'admission_test.cpp',
      'answers_test.cpp',
      'attempts_test.cpp',
      'cancellation_test.cpp',
      'cleanup_test.cpp',
      'declaring_test.cpp',
      'fibers_test.cpp',
      'runtime_test.cpp',
      'sections_test.cpp',
      'time_test.cpp',
    ),
    cpp_args: '-Wno-psabi',  # a note about the over-aligned job
    dependencies: suite_dep,
  ),
)
test('mistakes', files('mistakes.sh'), args: meson.get_compiler('cpp').cmd_array(), suite: 'project', timeout: 200)
subdir('journal')
subdir('sync')
subdir('properties')
subdir('host')
subdir('threads')
subdir('field')
