# Each folder adds its files to this list.
scenario_sources = files('../examples/plate_reader.cpp', 'lost_dose.cpp', 'stale_lease.cpp')
subdir('devices')
subdir('gcode')
subdir('races')
subdir('scan')
subdir('wires')

# A library of its own, because the benchmark takes the program's other objects and does without guests.
rig_models = with_guests ? static_library('rig-models', 'gcode/rig_model.cpp', dependencies: rig_dep) : []

sluice_program = executable(
  'sluice',
  scenario_sources,
  link_whole: rig_models,
  dependencies: with_guests ? rig_dep : main_dep,
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
