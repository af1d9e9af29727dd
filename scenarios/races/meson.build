scenario_sources += files(
  'lock_order.cpp',
  'reorder.cpp',
  'stack.cpp',
  'stop_race.cpp',
)
