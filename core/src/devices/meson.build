core_sources += files(
  'blocking.cpp',
  'device_error.cpp',
  'fault_point.cpp',
  'frame_cutter.cpp',
  'framing.cpp',
  'port.cpp',
  'resident_calls.cpp',
  'resident_supervision.cpp',
  'resident_upkeep.cpp',
)
