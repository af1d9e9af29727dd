sim_sources += files('cases.cpp', 'tree_jobs.cpp', 'tree_shapes.cpp')
