# Each file registers its own cases (benchmark.hpp).
benchmark_sources = files(
  'benchmark.cpp',
  'compile_time.cpp',
  'devices.cpp',
  'endurance.cpp',
  'journal.cpp',
  'production.cpp',
  'campaigns.cpp',
  'scale.cpp',
  'search.cpp',
  'traces.cpp',
  'workloads.cpp',
)

# A program of its own, because sluice-main's guard would stand between the other cases and the clock.
campaign_subject = executable(
  'campaign-subject',
  files('campaign_subject.cpp', 'five_faults.cpp', '../../examples/plate_reader.cpp'),
  dependencies: main_dep,
  build_by_default: false,
)

executable(
  'sluice-benchmark',
  benchmark_sources,
  objects: sluice_program.extract_all_objects(recursive: false),
  cpp_args: [
    '-DSLUICE_CHECKOUT="@0@"'.format(meson.project_source_root()),
    '-DSLUICE_PROGRAM="@0@"'.format(sluice_program.full_path()),
    '-DSLUICE_COMPILER="@0@"'.format(meson.get_compiler('cpp').cmd_array()[-1]),
  ],
  include_directories: '../../scenarios',
  dependencies: [sim_dep, dependency('nlohmann_json')],
  link_depends: [campaign_subject, sluice_program],
  build_by_default: get_option('tests'),
)

libmodbus = dependency('libmodbus', required: false)
if with_guests and libmodbus.found()
  executable(
    'guest-benchmark',
    files('benchmark.cpp', 'guests.cpp', 'rigs.cpp', 'soak.cpp'),
    cpp_args: [
      '-DSLUICE_CHECKOUT="@0@"'.format(meson.project_source_root()),
      '-DSLUICE_PROGRAM="@0@"'.format(sluice_program.full_path()),
    ],
    link_depends: sluice_program,
    dependencies: [posix_dep, libmodbus],
    build_by_default: get_option('tests'),
  )
endif
