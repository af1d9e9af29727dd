test('core', executable('core-tests', files('time_test.cpp'), dependencies: suite_dep))
