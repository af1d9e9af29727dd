test(
  'sync',
  executable(
    'sync-tests',
    files(
      'aging_test.cpp',
      'budget_test.cpp',
      'channel_test.cpp',
      'mutex_test.cpp',
      'room_test.cpp',
      'waits_test.cpp',
      'wall_time_test.cpp',
      'watch_test.cpp',
    ),
    dependencies: suite_dep,
  ),
)
