project(
  'ream',
  'cpp',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>=0.61.0',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=3'],
)

cpp = meson.get_compiler('cpp')

openmp = dependency('openmp', required: get_option('openmp'))
zlib = dependency('zlib', required: get_option('zlib'))
openblas = dependency('openblas', required: get_option('lapack'), include_type: 'system')
# It has only headers, so a copy with no package files will do.
xbyak = dependency('xbyak', required: false, include_type: 'system')
has_xbyak = cpp.has_header('xbyak/xbyak.h', dependencies: xbyak, required: get_option('xbyak'))

defines = (has_xbyak ? ['-DREAM_HAS_XBYAK'] : []) + (openblas.found() ? ['-DREAM_HAS_LAPACK'] : []) + (zlib.found() ? ['-DREAM_HAS_ZLIB'] : [])
headers = include_directories('include')

ream_dep = declare_dependency(
  include_directories: headers,
  compile_args: defines,
  dependencies: [openmp, openblas, zlib, xbyak],
)
meson.override_dependency('ream', ream_dep)

# Both folders go under one of ream's own, so that no bare detail/ lands in a system path.
versioned = 'ream-' + meson.project_version()
foreach folder : ['include/ream', 'include/detail']
  install_subdir(folder, install_dir: get_option('includedir') / versioned)
endforeach
import('pkgconfig').generate(
  name: 'ream',
  description: 'Batched matrices with gradients, in C++20',
  subdirs: versioned,
  libraries: [openmp, openblas, zlib, xbyak],
  extra_cflags: defines,
)

march = cpp.get_supported_arguments('-march=' + get_option('march'))
add_project_arguments(march, '-Wconversion', language: 'cpp')
add_project_arguments(cpp.get_id() == 'clang' ? ['-Wno-sign-conversion'] : [], language: 'cpp')

# It serves the files that have its instruction set and options, which ream's namespace spells.
prebuilt_defines = []
if get_option('prebuilt')
  target = cpp.get_define('REAM_TARGET', prefix: '#include <detail/base/target.hpp>', include_directories: headers,
    args: march + defines, dependencies: openmp)
  prebuilt_defines = ['-DREAM_PREBUILT', '-DREAM_PREBUILT_FOR_' + target]
  prebuilt = static_library(
    'ream',
    ['src/engine.cpp', 'src/float.cpp', 'src/double.cpp'],
    cpp_args: ['-DREAM_BUILDS_LIBRARY', '-ffunction-sections'],
    dependencies: ream_dep,
    override_options: ['cpp_std=c++20'],
    install: true,
  )
  meson.override_dependency('ream-prebuilt', declare_dependency(link_with: prebuilt, compile_args: prebuilt_defines, dependencies: ream_dep))
  import('pkgconfig').generate(
    name: 'ream-prebuilt',
    description: 'ream, with its common kernels compiled once',
    libraries: ['-L${libdir}', '-lream'],
    requires: 'ream',
    extra_cflags: prebuilt_defines,
  )
endif

subdir('cmake')
subdir('scripts')

summary({'OpenMP': openmp.found(), 'BLAS and LAPACK': openblas.found(), 'zlib': zlib.found(), 'Xbyak': has_xbyak}, bool_yn: true)

if meson.is_subproject()
  subdir_done()
endif

version = []
foreach part : ['MAJOR', 'MINOR', 'PATCH']
  version += cpp.get_define('REAM_VERSION_' + part, prefix: '#include <ream/version.hpp>', include_directories: headers, args: '-std=c++20')
endforeach
assert('.'.join(version) == meson.project_version(), 'meson.build and ream/version.hpp give different versions')

# Warnings are errors with the compiler that CI uses. Another's new warnings must not stop a user's build.
strict = cpp.get_id() == 'gcc' and cpp.version().startswith('12.') ? ['werror=true'] : []

# Only the tests and examples of the bridges use these, so an installation does not look for them.
if get_option('tests')
  eigen = dependency('eigen3', version: '>=3.4', required: false, include_type: 'system')
  mpi = dependency('mpi', language: 'cpp', required: false, include_type: 'system')
  python_headers = dependency('python3', version: '>=3.10', required: false, include_type: 'system')
  has_dlpack = cpp.check_header('dlpack/dlpack.h')
endif

subdir('docs/examples')
if get_option('tests')
  subdir('tests')
endif
