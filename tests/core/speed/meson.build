# A program of its own, because it replaces operator new to count allocations.
test('speed', executable('speed-tests', files('allocation_test.cpp', 'timer_wheel_test.cpp'), include_directories: core_internals, dependencies: suite_dep))
