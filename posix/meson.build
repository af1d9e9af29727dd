posix_include = include_directories('include')
# That check makes system calls the first time that it meets each type, so a guest's first run would differ from the rest.
guest_args = get_option('b_sanitize').contains('undefined') ? ['-fno-sanitize=vptr'] : []
posix_lib = library(
  'sluice-posix',
  files(
    'src/calls/descriptors.cpp',
    'src/calls/event_files.cpp',
    'src/calls/paths.cpp',
    'src/calls/signals.cpp',
    'src/calls/sockets.cpp',
    'src/calls/table.cpp',
    'src/calls/time.cpp',
    'src/files/local_files.cpp',
    'src/files/terminal.cpp',
    'src/hosting/lender.cpp',
    'src/hosting/trap.cpp',
    'src/process.cpp',
    'src/symbols/pthreads.cpp',
    'src/symbols/shortcuts.cpp',
    'src/thread.cpp',
  ),
  include_directories: [
    posix_include,
    core_internals,
    traces_internals,
    sim_internals,
    main_internals,
    '../faults/src',
    'src',
  ],
  cpp_args: guest_args,
  dependencies: [main_dep, dependency('boost', modules: ['context']), dependency('threads')],
  # One object, so that a program which uses a guest links every symbol that stands in for the C library's.
  kwargs: library_settings + {'override_options': ['unity=on', 'unity_size=1000']},
)
posix_dep = declare_dependency(link_with: posix_lib, include_directories: posix_include, compile_args: guest_args, dependencies: main_dep)
