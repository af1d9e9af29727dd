# The packages, by each route: a Meson subproject, pkg-config and CMake.
packages = [['sluice', core_lib, sluice_dep, ['core'], 'Jobs, lanes, scopes and the production runtime']]
if not get_option('core_only')
  packages += [['sluice-traces', traces_lib, traces_dep, ['traces'], 'Writing, reading and printing traces']]
  packages += [['sluice-sim', sim_lib, sim_dep, ['sim', 'faults'], 'Deterministic simulation and fault injection']]
  packages += [['sluice-main', main_lib, main_dep, ['runner'], 'The command line that runs scenarios']]
  if with_guests
    packages += [['sluice-posix', posix_lib, posix_dep, ['posix'], 'Existing C and C++ code in a simulation']]
    packages += [['sluice-rig', rig_lib, rig_dep, ['rig'], 'Whole programs in a simulation, and devices served for real']]
  endif
endif

fs = import('fs')
pkgconfig = import('pkgconfig')
beneath = []
foreach package : packages
  name = package[0]
  meson.override_dependency(name, package[2])
  if meson.is_subproject()
    continue
  endif

  pkgconfig.generate(package[1], name: name, description: package[4], requires: beneath, extra_cflags: public_args)
  beneath = [package[1]]
  foreach folder : package[3]
    headers = meson.project_source_root() / folder / 'include/sluice'
    if fs.is_dir(headers)
      install_subdir(headers, install_dir: get_option('includedir'))
    endif
  endforeach
endforeach

# It needs no other package, so that a whole program can be built with it too.
if with_guests and not get_option('core_only')
  meson.override_dependency('sluice-preempt', preempt_dep)
  if not meson.is_subproject()
    pkgconfig.generate(
      preempt_lib,
      name: 'sluice-preempt',
      description: 'Lets a guest switch threads at atomics and plain memory',
      extra_cflags: preempt_args,
    )
  endif
endif

if not meson.is_subproject()
  if not get_option('core_only')
    install_data('sluice-scenarios.cmake', install_dir: get_option('libdir') / 'cmake/sluice')
  endif
  foreach file : ['sluice-config.cmake', 'sluice-config-version.cmake']
    configure_file(
      input: file + '.in',
      output: file,
      format: 'cmake@',
      configuration: {'version': meson.project_version()},
      install_dir: get_option('libdir') / 'cmake/sluice',
    )
  endforeach
endif
