faults_include = include_directories('include')
faults_internals = include_directories('src')

faults_sources = files('src/simulation.cpp')
foreach folder : ['engine', 'world', 'wires', 'models', 'stand_in', 'script']
  subdir('src' / folder)
endforeach

# One package serves sim/ and faults/.
sim_lib = library(
  'sluice-sim',
  sim_sources + faults_sources,
  cpp_args: '-DSLUICE_VERSION="@0@"'.format(meson.project_version()),
  include_directories: [core_internals, traces_internals, sim_include, sim_internals, faults_include, faults_internals],
  dependencies: [traces_dep, dependency('fmt'), dependency('libxxhash'), dependency('tomlplusplus')],
  kwargs: library_settings,
)
sim_dep = declare_dependency(
  link_with: sim_lib,
  include_directories: [sim_include, faults_include],
  dependencies: traces_dep,
)
