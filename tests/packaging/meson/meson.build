project('app', 'cpp', default_options: ['cpp_std=c++20', 'buildtype=release'])
executable('app', 'main.cpp', cpp_args: '-march=native', dependencies: dependency('ream'))

if get_option('extras')
  whiten = custom_target(
    input: 'whiten.cpp',
    output: 'whiten.hpp',
    depfile: 'whiten.hpp.d',
    command: [find_program('ream-export'), '@INPUT@', '@OUTPUT@'],
  )
  executable('controller', 'controller.cpp', whiten)

  executable('on_library', 'on_library.cpp', cpp_args: '-march=native', dependencies: dependency('ream-prebuilt'))
endif
