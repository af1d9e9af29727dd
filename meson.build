project(
  'sluice',
  'cpp',
  version: '0.2.0',
  meson_version: '>=1.0',
  default_options: [
    'buildtype=release',
    'default_library=static',
    'warning_level=3',
    'unity=on',
    'unity_size=1000',
    'pkgconfig.relocatable=true',
  ],
)

# Meson 1.0 has no cpp_std for C++23. Without the stack probes, a large frame can jump over a stack's guard.
public_args = ['-std=c++23', '-fstack-clash-protection']
# Nobody replaces a library's functions, so position-independent code may inline them.
add_project_arguments('-fno-semantic-interposition', language: 'cpp')
# Calls into shared libraries are bound once, at the start, and not again in each process that a campaign forks.
add_project_arguments('-fno-plt', language: 'cpp')
add_project_arguments(public_args, '-Wshadow', '-Wconversion', '-Wno-sign-conversion', language: 'cpp')
if meson.get_compiler('cpp').get_id() == 'clang'
  # It warns about what std::stable_sort calls inside libstdc++ 12.
  add_project_arguments('-Wno-deprecated-declarations', language: 'cpp')
else
  # It takes the sources of a unity build for headers.
  add_project_arguments('-Wno-subobject-linkage', language: 'cpp')
  # g++ 12 sees an overlap that is not there when it inlines a literal + a std::string.
  add_project_arguments('-Wno-restrict', language: 'cpp')
  # In the core it would guess that every executor is the production one, the only one that it sees.
  add_project_arguments('-fno-devirtualize-speculatively', language: 'cpp')
endif

# An optimised library is one translation unit, in a subproject too, so that a step's path is inlined as a whole.
library_settings = {
  'install': not meson.is_subproject() or get_option('default_library') != 'static',
  'install_rpath': '$ORIGIN',
  'override_options': get_option('optimization') == '0' ? [] : ['unity=on', 'unity_size=1000'],
}

# ThreadSanitizer cannot follow a thread that borrows another's storage.
with_guests = host_machine.cpu_family() == 'x86_64' and not get_option('b_sanitize').contains('thread')

# Code cannot be compiled for two sanitizers that each watch memory.
with_preempt = with_guests and get_option('b_sanitize') == 'none'

subdir('core')
if not get_option('core_only')
  subdir('traces')
  subdir('sim')
  subdir('faults')
  subdir('runner')
  if with_guests
    subdir('posix')
    subdir('rig')
  endif
  if not meson.is_subproject()
    subdir('scenarios')
    with_tests = get_option('tests')
    foreach package : ['doctest', 'rapidcheck', 'libmodbus'] + (with_guests ? ['libmosquitto', 'libserialport', 'Qt5SerialPort'] : [])
      with_tests = with_tests and dependency(package, required: false).found()
    endforeach
    subdir('tools/benchmark')
    if with_tests
      if with_guests
        subdir('examples/third_party')
      endif
      subdir('tests')
    endif
  endif
endif
subdir('tools/packaging')
