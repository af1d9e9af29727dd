sim_sources += files(
  'interruptions.cpp',
  'regress.cpp',
  'shrink.cpp',
)
