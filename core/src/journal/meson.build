core_sources += files(
  'codec.cpp',
  'format.cpp',
  'group_commit.cpp',
  'journal.cpp',
  'log.cpp',
  'replay.cpp',
  'storage.cpp',
  'undo.cpp',
)
