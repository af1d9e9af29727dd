faults_include = include_directories('include')

faults_sources = files(
  'src/arming.cpp',
  'src/fault_coverage.cpp',
  'src/fault_kinds.cpp',
  'src/fault_script.cpp',
  'src/host_faults.cpp',
  'src/injector.cpp',
  'src/outbox.cpp',
  'src/rack.cpp',
  'src/seen_names.cpp',
  'src/run_first.cpp',
  'src/script_file.cpp',
  'src/script_table.cpp',
  'src/sim_device.cpp',
  'src/sim_disk.cpp',
  'src/sim_link.cpp',
  'src/spells.cpp',
  'src/stand_in/port_recording.cpp',
  'src/stand_in/stand_in.cpp',
)

# One package serves sim/ and faults/.
sim_lib = library(
  'sluice-sim',
  sim_sources + faults_sources,
  cpp_args: '-DSLUICE_VERSION="@0@"'.format(meson.project_version()),
  include_directories: [core_internals, traces_internals, sim_include, sim_internals, faults_include],
  dependencies: [traces_dep, dependency('fmt'), dependency('libxxhash'), dependency('tomlplusplus')],
  kwargs: library_settings,
)
sim_dep = declare_dependency(
  link_with: sim_lib,
  include_directories: [sim_include, faults_include],
  dependencies: traces_dep,
)
