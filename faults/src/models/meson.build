faults_sources += files('modbus_unit.cpp', 'scpi_instrument.cpp', 'scpi_syntax.cpp')
