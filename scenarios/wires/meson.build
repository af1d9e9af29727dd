scenario_sources += files(
  'dead_clients.cpp',
  'reordered_datagram.cpp',
  'resend_overrun.cpp',
  'runs_after_error.cpp',
  'stuck_behind_xoff.cpp',
)
