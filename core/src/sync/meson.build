core_sources += files(
  'budget.cpp',
  'budget_pool.cpp',
  'channel.cpp',
  'lease.cpp',
  'lease_office.cpp',
  'mutex.cpp',
  'periodic.cpp',
  'spill.cpp',
  'stream.cpp',
  'sync_object.cpp',
  'wall_time.cpp',
)
