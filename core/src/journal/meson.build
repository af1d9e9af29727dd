core_sources += files(
  'codec.cpp',
  'compaction.cpp',
  'format.cpp',
  'group_commit.cpp',
  'journal.cpp',
  'log.cpp',
  'replay.cpp',
  'restore.cpp',
  'snapshot_format.cpp',
  'storage.cpp',
  'undo.cpp',
)
