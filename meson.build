project(
  'sluice',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['buildtype=release', 'default_library=static', 'warning_level=3', 'pkgconfig.relocatable=true'],
)

# Meson 1.0 has no cpp_std for C++23. Without the stack probes, a large frame can jump over a stack's guard.
public_args = ['-std=c++23', '-fstack-clash-protection']
add_project_arguments(public_args, '-Wshadow', '-Wconversion', '-Wno-sign-conversion', language: 'cpp')
if meson.get_compiler('cpp').get_id() == 'clang'
  # It warns about what std::stable_sort calls inside libstdc++ 12.
  add_project_arguments('-Wno-deprecated-declarations', language: 'cpp')
endif

# An optimised library is one translation unit, so that a step's path through several files is inlined as a whole.
library_settings = {
  'install': not meson.is_subproject() or get_option('default_library') != 'static',
  'override_options': get_option('optimization') == '0' ? [] : ['unity=on', 'unity_size=1000'],
}

fs = import('fs')
subdir('core')
if not get_option('core_only')
  if fs.exists('traces/meson.build')
    subdir('traces')
  else
    traces_dep = declare_dependency(include_directories: 'traces/include', dependencies: sluice_dep)
  endif
  subdir('sim')
  subdir('faults')
  if fs.exists('tools/meson.build')
    subdir('tools')
  endif
  if not meson.is_subproject()
    if fs.exists('scenarios/meson.build')
      subdir('scenarios')
    endif
    subdir('tools/benchmark')
    if get_option('tests')
      subdir('tests')
    endif
  endif
endif
subdir('tools/install')
