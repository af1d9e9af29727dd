scenario_sources += files('scan_scenarios.cpp')
