sim_sources += files(
  'collector.cpp',
  'exhaust.cpp',
  'explore.cpp',
  'interruptions.cpp',
  'likely_holds.cpp',
  'regress.cpp',
  'shrink.cpp',
  'sweep.cpp',
  'what_if.cpp',
)
