sim_sources += files(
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
