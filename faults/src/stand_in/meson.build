faults_sources += files(
  'port_recording.cpp',
  'stand_in.cpp',
)
