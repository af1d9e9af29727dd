posix_include = include_directories('include')
posix_internals = include_directories('src')
# That check makes system calls the first time that it meets each type, so a guest's first run would differ from the rest.
guest_args = get_option('b_sanitize').contains('undefined') ? ['-fno-sanitize=vptr'] : []
# Link-time optimisation does not see what assembly defines, and may drop a function before the compiler adds calls to it.
no_lto = '-fno-lto'

inside_sources = files(
  'src/inside/host_names.cpp',
  'src/inside/locks.cpp',
  'src/inside/preemption.cpp',
  'src/inside/requests.cpp',
  'src/inside/shortcuts.cpp',
  'src/inside/threads.cpp',
  'src/inside/trap.cpp',
)

posix_lib = library(
  'sluice-posix',
  inside_sources,
  files(
    'src/calls/descriptors.cpp',
    'src/calls/paths.cpp',
    'src/calls/process_calls.cpp',
    'src/calls/readiness.cpp',
    'src/calls/signals.cpp',
    'src/calls/sockets.cpp',
    'src/calls/table.cpp',
    'src/calls/threading.cpp',
    'src/calls/time.cpp',
    'src/files/channel.cpp',
    'src/files/datagram_socket.cpp',
    'src/files/far_end.cpp',
    'src/files/file_system.cpp',
    'src/files/line_settings.cpp',
    'src/files/local_files.cpp',
    'src/files/ordinary_files.cpp',
    'src/files/socket.cpp',
    'src/files/stream_socket.cpp',
    'src/files/terminal.cpp',
    'src/linked/fiber_side.cpp',
    'src/linked/guest.cpp',
    'src/linked/lender.cpp',
    'src/linked/thread_values.cpp',
    'src/system/attachments.cpp',
    'src/system/call_sites.cpp',
    'src/system/deadlocks.cpp',
    'src/system/memory.cpp',
    'src/system/process.cpp',
    'src/system/thread.cpp',
  ),
  include_directories: [
    posix_include,
    posix_internals,
    core_internals,
    traces_internals,
    sim_internals,
    faults_internals,
    main_internals,
  ],
  cpp_args: [guest_args, no_lto],
  dependencies: [
    main_dep,
    dependency('boost', modules: ['context']),
    dependency('libdw'),
    dependency('libseccomp'),
    dependency('threads'),
  ],
  # One object, so that a program which uses a guest links every symbol that stands in for the C library's.
  kwargs: library_settings + {'override_options': ['unity=on', 'unity_size=1000']},
)
posix_dep = declare_dependency(link_with: posix_lib, include_directories: posix_include, compile_args: guest_args, dependencies: main_dep)

# Given through -Wp, the option reaches the compiler and not the linker, which would add the sanitizer's own library.
preempt_args = ['-Wp,-fsanitize=thread']
preempt_lib = static_library(
  'sluice-preempt',
  'src/preempt/hooks.cpp',
  cpp_args: no_lto,
  override_options: ['b_sanitize=none'],
  install: not meson.is_subproject(),
)
preempt_dep = declare_dependency(link_with: preempt_lib, compile_args: preempt_args)
