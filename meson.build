project(
  'sluice',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['buildtype=release', 'default_library=static', 'warning_level=3'],
)

# Meson 1.0 has no cpp_std for C++23. Without the stack probes, a large frame can jump over a stack's guard.
public_args = ['-std=c++23', '-fstack-clash-protection']
add_project_arguments(public_args, '-Wshadow', '-Wconversion', '-Wno-sign-conversion', language: 'cpp')

subdir('core')
traces_dep = declare_dependency(include_directories: 'traces/include', dependencies: sluice_dep)
subdir('sim')
subdir('faults')
subdir('tests')
