test('threads', executable('threads-tests', files('call_thread_tests.cpp', 'handle_tests.cpp'), dependencies: suite_dep), timeout: 180)
