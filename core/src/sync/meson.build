core_sources += files(
  'budget.cpp',
  'budget_pool.cpp',
  'channel.cpp',
  'mutex.cpp',
  'periodic.cpp',
  'sync_object.cpp',
  'wall_time.cpp',
)
