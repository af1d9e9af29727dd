faults_sources += files(
  'device_table.cpp',
  'outbox.cpp',
  'sim_device.cpp',
  'sim_disk.cpp',
  'sim_link.cpp',
  'stand_in/port_recording.cpp',
  'stand_in/stand_in.cpp',
)
