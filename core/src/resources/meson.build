core_sources += files(
  'budget.cpp',
  'budget_pool.cpp',
  'lease.cpp',
  'lease_state.cpp',
  'spill.cpp',
  'stream.cpp',
  'wall_time.cpp',
)
