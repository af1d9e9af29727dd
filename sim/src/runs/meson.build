sim_sources += files('release.cpp', 'scenario.cpp')
