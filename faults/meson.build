faults_include = include_directories('include')

# One package serves sim/ and faults/.
sim_lib = library(
  'sluice-sim',
  sim_sources,
  include_directories: [core_internals, sim_include, sim_internals, faults_include],
  dependencies: [traces_dep, dependency('fmt'), dependency('libxxhash')],
  kwargs: library_settings,
)
sim_dep = declare_dependency(
  link_with: sim_lib,
  include_directories: [sim_include, faults_include],
  dependencies: traces_dep,
)
