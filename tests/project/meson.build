# Tests of the project as a whole: its boundaries, its headers, and each way to use it from outside.
foreach line : ['folders', 'kernel', 'system', 'public']
  test('boundaries-' + line, files('boundaries.sh'), args: line, suite: 'project')
endforeach

slow = {'suite': 'project', 'timeout': 200, 'priority': 1}
test('headers', files('headers.sh'), args: meson.get_compiler('cpp').cmd_array(), kwargs: slow)
test('surface', files('surface.sh'), args: sluice_program, kwargs: slow)
test('subproject', files('subproject.sh'), args: ['static', 'core'], kwargs: slow)
test('installed', files('installed.sh'), args: meson.project_build_root(), depends: sluice_program, kwargs: slow)

# The tests above build it from outside. This puts it before the warnings and the linter too.
executable('production-consumer', 'consumers/production.cpp', dependencies: sluice_dep)
