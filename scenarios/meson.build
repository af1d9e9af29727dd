# Each folder adds its files to this list.
scenario_sources = files('../examples/plate_reader.cpp', 'lost_dose.cpp', 'stale_lease.cpp')
subdir('devices')
subdir('gcode')
subdir('races')
subdir('scan')
subdir('wires')

sluice_program = executable(
  'sluice',
  scenario_sources,
  dependencies: main_dep,
  install: true,
  install_rpath: '$ORIGIN/..' / get_option('libdir'),
)
