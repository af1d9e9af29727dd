faults_sources += files('fault_script.cpp', 'script_file.cpp', 'script_table.cpp')
