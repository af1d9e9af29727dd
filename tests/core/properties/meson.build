test(
  'properties',
  executable(
    'properties-tests',
    files('devices_test.cpp', 'framing_test.cpp', 'generators_test.cpp', 'model_test.cpp', 'trees_test.cpp'),
    dependencies: [suite_dep, dependency('rapidcheck')],
  ),
  timeout: 120,
)
