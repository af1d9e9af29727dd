core_sources += files('channel.cpp', 'lock_queue.cpp', 'mutex.cpp', 'periodic.cpp', 'sync_object.cpp')
