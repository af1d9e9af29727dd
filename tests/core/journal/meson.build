test(
  'journal',
  executable(
    'journal-tests',
    files('checks_test.cpp', 'commit_test.cpp', 'format_test.cpp', 'journal_test.cpp', 'undo_test.cpp'),
    include_directories: core_internals,
    dependencies: suite_dep,
  ),
)
