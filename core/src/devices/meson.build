core_sources += files(
  'device_error.cpp',
  'fault_point.cpp',
  'framing.cpp',
  'port.cpp',
)
