main_include = include_directories('include')
main_internals = include_directories('src')

compiler = meson.get_compiler('cpp')
main_lib = library(
  'sluice-main',
  files(
    'src/campaign/evidence.cpp',
    'src/campaign/ledger.cpp',
    'src/campaign/pool.cpp',
    'src/campaign/progress.cpp',
    'src/campaign/report_folder.cpp',
    'src/campaign/reporting.cpp',
    'src/campaign/results.cpp',
    'src/campaign/seed_queue.cpp',
    'src/campaign/shards.cpp',
    'src/campaign/slurm.cpp',
    'src/campaign/test_formats.cpp',
    'src/campaign/text_report.cpp',
    'src/campaign/worker.cpp',
    'src/command_line.cpp',
    'src/commands/campaign.cpp',
    'src/commands/diff.cpp',
    'src/commands/export.cpp',
    'src/commands/list.cpp',
    'src/commands/merge.cpp',
    'src/commands/replay.cpp',
    'src/commands/run.cpp',
    'src/commands/search.cpp',
    'src/commands/show.cpp',
    'src/commands/shrink.cpp',
    'src/console.cpp',
    'src/inputs.cpp',
    'src/json.cpp',
    'src/main.cpp',
    'src/outputs.cpp',
    'src/process/child.cpp',
    'src/process/fresh.cpp',
    'src/process/guard.cpp',
    'src/process/guard_io.cpp',
    'src/process/isolate.cpp',
    'src/process/mailbox.cpp',
    'src/process/post_mortem.cpp',
    'src/process/probe.cpp',
    'src/telling.cpp',
  ),
  cpp_args: [
    '-DSLUICE_VERSION="@0@"'.format(meson.project_version()),
    '-DSLUICE_COMPILER="@0@ @1@"'.format(compiler.get_id(), compiler.version()),
  ],
  include_directories: [main_include, core_internals, traces_internals, sim_internals],
  dependencies: [
    sim_dep,
    dependency('CLI11'),
    dependency('fmt'),
    dependency('libxxhash'),
    dependency('nlohmann_json'),
  ],
  kwargs: library_settings,
)
main_dep = declare_dependency(link_with: main_lib, include_directories: main_include, dependencies: sim_dep)

if not meson.is_subproject()
  install_data('install/sluice-scenarios.cmake', install_dir: get_option('libdir') / 'cmake/sluice')
endif
