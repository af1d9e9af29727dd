resources_sources = files('budget_test.cpp', 'lease_test.cpp', 'storages_test.cpp', 'stream_test.cpp', 'wall_time_test.cpp')
test('resources', executable('resources-tests', resources_sources, dependencies: suite_dep))
