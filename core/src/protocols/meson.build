core_sources += files('modbus.cpp', 'modbus_rtu.cpp', 'modbus_tcp.cpp', 'scpi.cpp')
