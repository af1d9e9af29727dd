project('consumer', 'cpp')

executable('production', 'production.cpp', dependencies: dependency('sluice'))

main_dep = dependency('sluice-main', required: false)
if main_dep.found()
  executable('reader', 'plate_reader.cpp', dependencies: main_dep)
endif
