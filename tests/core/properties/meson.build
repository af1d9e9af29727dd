test(
  'properties',
  executable('properties-tests', files('generators_test.cpp', 'model_test.cpp', 'trees_test.cpp'), dependencies: [suite_dep, dependency('rapidcheck')]),
)
