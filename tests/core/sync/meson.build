sync_sources = files('channel_test.cpp', 'lock_queue_test.cpp', 'mutex_test.cpp', 'waits_test.cpp', 'watch_test.cpp')
test('sync', executable('sync-tests', sync_sources, dependencies: suite_dep))
