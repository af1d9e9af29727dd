faults_sources += files(
  'active_faults.cpp',
  'arming.cpp',
  'fault_coverage.cpp',
  'fault_kinds.cpp',
  'host_faults.cpp',
  'injector.cpp',
  'injector_arming.cpp',
  'injector_reports.cpp',
  'run_first.cpp',
  'seen_names.cpp',
)
