fuzz_settings = {
  'cpp_args': ['-DTESTS_FOLDER="@0@"'.format(meson.project_source_root() / 'tests'), with_guests ? '-DWITH_RIGS' : []],
  'include_directories': ['..', core_internals, traces_internals, sim_internals, main_internals],
}
fuzz_readers = static_library(
  'fuzz-readers',
  files('framing.cpp', 'journal.cpp', 'merge.cpp', 'ring.cpp', 'script.cpp', 'trace.cpp'),
  with_guests ? files('rig.cpp') : [],
  dependencies: [
    main_dep,
    dependency('libxxhash'),
    dependency('tomlplusplus'),
    with_guests ? [rig_dep, declare_dependency(include_directories: [faults_internals, rig_internals])] : [],
  ],
  kwargs: fuzz_settings,
)

fuzz_tests = executable(
  'fuzz-tests',
  'readers_test.cpp',
  link_with: fuzz_readers,
  dependencies: suite_dep,
  kwargs: fuzz_settings,
)
test('fuzz', fuzz_tests)

# It links only with clang, in the build that tools/fuzz makes.
executable(
  'fuzzer',
  'fuzzer.cpp',
  link_with: fuzz_readers,
  link_args: '-fsanitize=fuzzer',
  build_by_default: false,
  kwargs: fuzz_settings,
)
