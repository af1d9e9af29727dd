rig_subject = executable('subject', 'subject.cpp', dependencies: rig_dep)

# A rig's program has no sanitizer, whatever the runner has.
unsanitized = {'override_options': ['b_sanitize=none'], 'cpp_args': '-fno-sanitize=all'}
plain_program = executable('plain-program', plain_sources, '../posix/plain/main.cpp', kwargs: unsanitized)
qt_meter = executable(
  'qt-meter',
  'qt_meter.cpp',
  dependencies: dependency('Qt5SerialPort', include_type: 'system'),
  override_options: ['b_sanitize=none'],
  cpp_args: '-fPIC',
  build_by_default: with_preempt,
)

rig_tests = executable(
  'rig-tests',
  files('../runner/program.cpp', 'file_test.cpp', 'programs_test.cpp', 'serve_test.cpp', 'verdicts_test.cpp'),
  cpp_args: [
    '-DSUBJECT_PROGRAM="@0@"'.format(rig_subject.full_path()),
    '-DPLAIN_PROGRAM="@0@"'.format(plain_program.full_path()),
    '-DQT_METER="@0@"'.format(qt_meter.full_path()),
    '-DPREEMPT_FLAGS="@0@ @1@"'.format(' '.join(preempt_args), preempt_lib.full_path()),
    '-DEXAMPLES="@0@"'.format(meson.project_source_root() / 'examples'),
  ],
  dependencies: [suite_dep, dependency('nlohmann_json')],
)
test('rig', rig_tests, args: '--test-suite-exclude=programs', depends: [rig_subject, plain_program], timeout: 120)
if with_preempt
  test('rig-programs', rig_tests, args: '--test-suite=programs', depends: [rig_subject, qt_meter, preempt_lib], timeout: 300)
endif
