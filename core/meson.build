core_include = include_directories('include')
# For the executors and tests, which sit behind the core's seam.
core_internals = include_directories('src')

core_lib = library(
  'sluice',
  files(
    'src/result.cpp',
  ),
  include_directories: [core_include, core_internals],
  dependencies: [dependency('boost', modules: ['context']), dependency('threads')],
  install: true,
)
sluice_dep = declare_dependency(link_with: core_lib, include_directories: core_include, compile_args: public_args)
