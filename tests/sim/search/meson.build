test(
  'search',
  executable(
    'search-tests',
    files('exhaust_test.cpp', 'shrink_test.cpp', 'strategy_test.cpp', 'sweep_test.cpp'),
    files('../../../scenarios/races/lock_order.cpp', '../../../scenarios/races/reorder.cpp', '../../../scenarios/races/stack.cpp', '../../../scenarios/races/stop_race.cpp'),
    include_directories: [core_internals, sim_internals],
    dependencies: suite_dep,
  ),
)
