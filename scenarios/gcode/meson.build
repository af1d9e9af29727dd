scenario_sources += files('gcode_scenarios.cpp')
