faults_sources += files(
  'connection.cpp',
  'device.cpp',
  'model_calls.cpp',
  'outbox.cpp',
  'sim_device.cpp',
  'sim_disk.cpp',
)
