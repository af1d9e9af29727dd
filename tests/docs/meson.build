pages = []
foreach page : run_command('find', meson.project_source_root() / 'docs', '-name', '*.md', check: true).stdout().split('\n')
  pages += page == '' ? [] : files(page)
endforeach
examples = custom_target(
  input: pages + files('../../README.md'),
  output: 'examples.inc',
  command: [files('extract.sh'), '@OUTPUT@', '@INPUT@'],
)

docs_tests = executable(
  'docs-tests',
  files('devices.cpp', 'jobs.cpp', 'journal.cpp', 'production.cpp', 'readme.cpp', 'search.cpp', 'tutorial.cpp'),
  files('protocols.cpp'),
  files('streaming.cpp'),
  examples,
  # An example may stop before it uses what it has made.
  cpp_args: ['-Wno-unused-variable', '-Wno-unused-but-set-variable', '-Wno-return-type'],
  dependencies: [suite_dep, dependency('rapidcheck')],
)
test('docs', docs_tests, suite: 'project')

if with_guests
  meter_test = executable(
    'meter-test',
    files('existing_driver.cpp', 'guests.cpp'),
    examples,
    cpp_args: ['-O0', '-Wno-unused-variable'],
    include_directories: '../../examples',
    dependencies: rig_dep,
  )
  test('existing-driver', files('existing_driver.sh'), args: meter_test, suite: 'project')
endif
