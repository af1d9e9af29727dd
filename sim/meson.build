sim_include = include_directories('include')
sim_internals = include_directories('src')

sim_sources = files(
  'src/checkers/deadlock_checker.cpp',
  'src/checkers/livelock_checker.cpp',
  'src/checkers/property_checker.cpp',
  'src/checkers/start_checker.cpp',
  'src/checkers/verdicts.cpp',
  'src/chooser.cpp',
  'src/digest.cpp',
  'src/host_model.cpp',
  'src/invariants.cpp',
  'src/journal_checks.cpp',
  'src/release.cpp',
  'src/scenario.cpp',
  'src/sim_executor.cpp',
  'src/simulation.cpp',
  'src/wall_clock.cpp',
  'src/world.cpp',
)
subdir('src/strategies')
subdir('src/search')
subdir('src/generated')
