core_sources += files('block_pool.cpp', 'result.cpp', 'stack_pool.cpp', 'time.cpp', 'timer_wheel.cpp')
