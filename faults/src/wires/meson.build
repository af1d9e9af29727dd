faults_sources += files(
  'link_table.cpp',
  'listeners.cpp',
  'serial_medium.cpp',
  'serial_timing.cpp',
  'tcp_medium.cpp',
  'tcp_stream.cpp',
  'uart.cpp',
)
