# ream-export finds the headers by a path from its own place, which an installation changes.
meson.override_find_program('ream-export', files('ream-export')[0])

to_headers = get_option('prefix') / get_option('includedir') / versioned
if not get_option('bindir').startswith('/') and not get_option('includedir').startswith('/')
  to_headers = get_option('includedir') / versioned
  foreach part : get_option('bindir').split('/')
    to_headers = '..' / to_headers
  endforeach
endif
configure_file(
  input: 'ream-export',
  output: 'ream-export',
  command: ['sed', 's|^headers=../include$|headers="' + to_headers + '"|', '@INPUT@'],
  capture: true,
  install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x',
)
