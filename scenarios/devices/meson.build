scenario_sources += files(
  'crossed_exchange.cpp',
  'dead_handle.cpp',
  'double_move.cpp',
  'early_done.cpp',
  'forgotten_setup.cpp',
  'ignored_stop.cpp',
  'late_reply.cpp',
  'live_after_abort.cpp',
  'orphan_goal.cpp',
  'queued_stop.cpp',
  'slow_unit.cpp',
)
