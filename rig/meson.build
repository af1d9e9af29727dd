rig_include = include_directories('include')
rig_internals = include_directories('src')

# It runs in programs that have no sanitizer, and that may have another C++ library or none.
preload = shared_module(
  'sluice-preload',
  inside_sources,
  'src/preload/preload.cpp',
  include_directories: [posix_internals, main_internals],
  cpp_args: ['-DSLUICE_PRELOAD', '-fno-exceptions', '-fno-rtti', '-fno-sanitize=all', '-fasynchronous-unwind-tables', no_lto],
  link_args: ['-Wl,-z,initfirst,-z,now,-z,defs', '-Wl,--exclude-libs,ALL', '-static-libgcc', '-static-libstdc++', '-fno-sanitize=all'],
  gnu_symbol_visibility: 'hidden',
  override_options: ['b_sanitize=none', 'b_coverage=false', 'optimization=2', 'unity=on', 'unity_size=1000'],
)
preload_image = custom_target(
  'preload-image',
  input: ['src/program/preload_image.S', preload],
  output: 'preload_image.o',
  command: [compiler.cmd_array(), '-c', '-DIMAGE="@INPUT1@"', '@INPUT0@', '-o', '@OUTPUT@'],
)

rig_lib = library(
  'sluice-rig',
  preload_image,
  files(
    'src/file/checks.cpp',
    'src/file/dialogues.cpp',
    'src/file/models.cpp',
    'src/file/rig.cpp',
    'src/file/values.cpp',
    'src/models/dialogue.cpp',
    'src/program/command.cpp',
    'src/program/launch.cpp',
    'src/program/program.cpp',
    'src/run/bench.cpp',
    'src/run/output.cpp',
    'src/run/rig_scenario.cpp',
    'src/serve/bridge.cpp',
    'src/serve/serve.cpp',
    'src/rig.cpp',
  ),
  include_directories: [
    rig_include,
    rig_internals,
    core_internals,
    traces_internals,
    sim_internals,
    faults_internals,
    main_internals,
    posix_internals,
  ],
  dependencies: [
    posix_dep,
    dependency('fmt'),
    dependency('libelf'),
    dependency('libseccomp'),
    dependency('nlohmann_json'),
    dependency('tomlplusplus'),
  ],
  kwargs: library_settings,
)
rig_dep = declare_dependency(link_with: rig_lib, include_directories: rig_include, dependencies: posix_dep)
