sim_sources += files(
  'chooser.cpp',
  'digest.cpp',
  'host_model.cpp',
  'sim_executor.cpp',
  'simulation.cpp',
  'wall_clock.cpp',
  'world.cpp',
)
