core_include = include_directories('include')
# For the executors and tests, which sit behind the core's seam.
core_internals = include_directories('src')

core_sources = []
foreach folder : ['base', 'kernel', 'sync', 'resources', 'devices', 'protocols', 'journal', 'host']
  subdir('src' / folder)
endforeach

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
