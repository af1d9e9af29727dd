journal_tests = executable(
  'journal-tests',
  files(
    'checks_test.cpp',
    'commit_test.cpp',
    'compaction_crash_test.cpp',
    'compaction_test.cpp',
    'disk_test.cpp',
    'file_test.cpp',
    'format_test.cpp',
    'group_test.cpp',
    'journal_test.cpp',
    'undo_test.cpp',
  ),
  cpp_args: [
    '-DKEPT_JOURNAL="@0@"'.format(meson.current_source_dir() / 'version-1.journal'),
    '-DKEPT_COMPACTED_JOURNAL="@0@"'.format(meson.current_source_dir() / 'version-2.journal'),
  ],
  include_directories: core_internals,
  dependencies: suite_dep,
)
test('journal', journal_tests)
test('journal-mistakes', files('mistakes.sh'), args: meson.get_compiler('cpp').cmd_array(), suite: 'project')
