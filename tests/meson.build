doctest_dep = dependency('doctest')

# Each suite is a program of its own, so that work on one folder builds only that folder's tests.
suite_dep = declare_dependency(
  link_with: static_library('doctest-main', 'main.cpp', dependencies: doctest_dep),
  include_directories: '.',
  # To optimise the suites would take several times as long as to run them. The libraries keep the build's own level.
  compile_args: '-O0',
  dependencies: [doctest_dep, sim_dep],
)

subdir('core')
subdir('faults')
subdir('wires')
subdir('protocols')
subdir('gcode')
subdir('project')
subdir('scenarios')
subdir('traces')
subdir('sim/search')
subdir('sim')
subdir('runner')
if with_guests
  subdir('posix')
  subdir('rig')
endif
subdir('fuzz')
subdir('docs')
