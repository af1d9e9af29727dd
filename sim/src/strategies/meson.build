sim_sources += files(
  'bursts.cpp',
  'gather.cpp',
  'hold.cpp',
  'mixed.cpp',
  'pct.cpp',
  'pos.cpp',
  'random.cpp',
  'replay.cpp',
  'strategies.cpp',
  'surw.cpp',
)
