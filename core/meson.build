core_include = include_directories('include')
# For the executors and tests, which sit behind the core's seam.
core_internals = include_directories('src')

core_sources = files(
  'src/admission.cpp',
  'src/answers.cpp',
  'src/attempts.cpp',
  'src/block_pool.cpp',
  'src/blocking.cpp',
  'src/cleanup.cpp',
  'src/doubt.cpp',
  'src/gate.cpp',
  'src/handle.cpp',
  'src/job_record.cpp',
  'src/lifetime.cpp',
  'src/marking.cpp',
  'src/result.cpp',
  'src/runtime_base.cpp',
  'src/scheduling.cpp',
  'src/scope.cpp',
  'src/sections.cpp',
  'src/signal_desk.cpp',
  'src/snapshot.cpp',
  'src/stack_pool.cpp',
  'src/time.cpp',
  'src/timer_wheel.cpp',
  'src/waiting.cpp',
)
subdir('src/devices')
subdir('src/host')
subdir('src/sync')
subdir('src/journal')

core_lib = library(
  'sluice',
  core_sources,
  include_directories: [core_include, core_internals],
  dependencies: [
    dependency('boost', modules: ['context']),
    dependency('threads'),
    dependency('libxxhash').partial_dependency(compile_args: true, includes: true),  # its header is all that is used
  ],
  kwargs: library_settings,
)
sluice_dep = declare_dependency(link_with: core_lib, include_directories: core_include, compile_args: public_args)
