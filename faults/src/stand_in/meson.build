faults_sources += files(
  'playback.cpp',
  'port_recording.cpp',
  'stand_in.cpp',
)
