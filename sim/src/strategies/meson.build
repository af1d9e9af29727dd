sim_sources += files(
  'bursts.cpp',
  'fair.cpp',
  'hold.cpp',
  'mixed.cpp',
  'pct.cpp',
  'pos.cpp',
  'random.cpp',
  'replay.cpp',
  'strategies.cpp',
  'surw.cpp',
)
