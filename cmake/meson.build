# The CMake package, written without CMake.

package_dir = get_option('datadir') / 'cmake/ream'

# Paths from the package to the rest let the installation be moved.
to_prefix = ''
foreach part : package_dir.split('/')
  to_prefix += '../'
endforeach
to_prefix = package_dir.startswith('/') ? get_option('prefix') : to_prefix

values = {
  'version': meson.project_version(),
  'major': meson.project_version().split('.')[0],
  'headers': to_prefix / get_option('includedir') / versioned,
  'exporter': to_prefix / get_option('bindir') / 'ream-export',
  'library': to_prefix / get_option('libdir') / 'libream.a',
  'prebuilt_defines': ';'.join(prebuilt_defines),
  'openmp': openmp.found().to_string('ON', 'OFF'),
  'lapack': openblas.found().to_string('ON', 'OFF'),
  'xbyak': has_xbyak.to_string('ON', 'OFF'),
  'zlib': zlib.found().to_string('ON', 'OFF'),
}
foreach name : ['ream-config.cmake', 'ream-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: values, install_dir: package_dir)
endforeach
install_data('ream-target.cmake', 'ream-export.cmake', install_dir: package_dir)
