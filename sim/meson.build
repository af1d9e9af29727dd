sim_include = include_directories('include')
sim_internals = include_directories('src')

sim_sources = []
foreach folder : ['executor', 'strategies', 'checkers', 'runs', 'search', 'generated', 'guided']
  subdir('src' / folder)
endforeach
