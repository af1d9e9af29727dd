test(
  'drivers',
  executable('drivers-tests', 'drivers_test.cpp', include_directories: '../../scenarios', dependencies: suite_dep),
)
test('hazards', files('hazards.sh'), args: [sluice_program, '300'], suite: 'project', timeout: 600)
test('explanations', files('explanations.sh'), args: [sluice_program], suite: 'project', timeout: 600)
