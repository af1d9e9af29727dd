sim_sources += files('code_coverage.cpp', 'corpus.cpp', 'guided_run.cpp', 'landmarks.cpp')
