scenario_sources += files('power_cut.cpp', 'scan_scenarios.cpp')
