test(
  'core',
  executable(
    'core-tests',
    files(
      'base/fibers_test.cpp',
      'base/time_test.cpp',
      'kernel/admission_test.cpp',
      'kernel/aging_test.cpp',
      'kernel/answers_test.cpp',
      'kernel/attempts_test.cpp',
      'kernel/cancellation_test.cpp',
      'kernel/cleanup_test.cpp',
      'kernel/declaring_test.cpp',
      'kernel/room_test.cpp',
      'kernel/runtime_test.cpp',
      'kernel/sections_test.cpp',
    ),
    cpp_args: '-Wno-psabi',  # a note about the over-aligned job
    dependencies: suite_dep,
  ),
)
test('mistakes', files('mistakes.sh'), args: meson.get_compiler('cpp').cmd_array(), suite: 'project', timeout: 200)
subdir('journal')
subdir('sync')
subdir('resources')
subdir('devices')
subdir('speed')
subdir('properties')
subdir('host')
subdir('threads')
subdir('field')
