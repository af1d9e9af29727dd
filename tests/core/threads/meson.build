test('threads', executable('threads-tests', files('backlog_tests.cpp', 'call_thread_tests.cpp', 'handle_tests.cpp'), dependencies: suite_dep), timeout: 180)
