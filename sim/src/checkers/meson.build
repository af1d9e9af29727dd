sim_sources += files(
  'deadlock_checker.cpp',
  'invariants.cpp',
  'journal_checks.cpp',
  'livelock_checker.cpp',
  'property_checker.cpp',
  'start_checker.cpp',
  'verdicts.cpp',
)
