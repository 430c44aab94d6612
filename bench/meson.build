project(
  'ream-bench',
  'cpp',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'b_ndebug=true', 'warning_level=2'],
)
add_project_arguments('-march=native', language: 'cpp')
cpp = meson.get_compiler('cpp')

types = {'float32': 'float'}
if get_option('lint')
  add_project_arguments('-DREAM_BENCH_LINT', language: 'cpp')
else
  types += {'float64': 'double'}
endif

benchmark = dependency('benchmark', include_type: 'system')
openblas = dependency('openblas', required: false, include_type: 'system')
lapacke = dependency('lapacke', required: false, include_type: 'system')
eigen = dependency('eigen3', required: false, include_type: 'system')
openmp = dependency('openmp', required: false)
# It has only headers, so a copy with no package files will do.
xbyak = dependency('xbyak', required: false, include_type: 'system')
has_xbyak = cpp.has_header('xbyak/xbyak.h', dependencies: xbyak)
# Without errno the compiler may vectorise a square root. No value changes.
vectorised = declare_dependency(compile_args: '-fno-math-errno')
ream = declare_dependency(
  include_directories: '../include',
  compile_args: (has_xbyak ? ['-DREAM_HAS_XBYAK'] : []) + (openblas.found() ? ['-DREAM_HAS_LAPACK'] : []),
  dependencies: [openblas, openmp, xbyak],
)

# ream's topics share most of their kernels. So `ream` compiles them all as one unit, and a run of few rows builds only
# the program of their topic.
topics = ['cholesky', 'lu', 'qr', 'eigh', 'svd', 'eig', 'functions', 'tensor', 'elementwise', 'axes', 'motions']
topics += ['chain', 'workloads', 'derivatives']
programs = {}
ream_sources = []
foreach topic : topics
  ream_sources += 'ream' / topic + '.cpp'
  programs += {'ream_' + topic: {'sources': ream_sources[-1], 'dependencies': ream}}
endforeach
programs += {
  'ream': {'sources': ream_sources, 'dependencies': ream, 'override_options': ['unity=on', 'unity_size=100']},
  'loop': {'sources': 'loops/by_hand.cpp', 'dependencies': [vectorised, openmp], 'override_options': ['optimization=3']},
}
if get_option('lint')
  programs = {'ream': programs['ream'], 'loop': programs['loop']}
  executable('hard_cases', 'hard_cases/ream_answers.cpp', dependencies: ream)
  # realtime/run and jobs/run build these.
  foreach name : ['jobs/fits', 'jobs/mesh', 'realtime/export', 'realtime/measure']
    static_library(name.underscorify(), name + '.cpp', dependencies: [ream, eigen])
  endforeach
endif
if eigen.found()
  sources = ['eigen/cholesky.cpp', 'eigen/lu.cpp', 'eigen/qr.cpp', 'eigen/eigh.cpp', 'eigen/svd.cpp']
  programs += {'eigen': {'sources': sources, 'dependencies': eigen}}
endif
if openblas.found() and lapacke.found()
  programs += {'lapack': {'sources': 'loops/lapack.cpp', 'dependencies': [openblas, lapacke]}}
endif
if get_option('mkl') != ''
  folder = get_option('mkl') / 'lib'
  libraries = []
  foreach name : ['mkl_intel_lp64', 'mkl_sequential', 'mkl_core']
    libraries += cpp.find_library(name, dirs: folder)
  endforeach
  mkl = declare_dependency(compile_args: ['-idirafter', get_option('mkl') / 'include'], dependencies: libraries)
  programs += {'mkl': {'sources': 'loops/mkl_compact.cpp', 'dependencies': mkl, 'override_options': ['b_asneeded=false']}}
endif

foreach dtype, type : types
  define = '-DREAM_BENCH_TYPE=' + type
  harness = static_library('harness_' + dtype, 'harness.cpp', cpp_args: define, dependencies: benchmark)
  foreach name, settings : programs
    executable(name + '_' + dtype, cpp_args: define, link_whole: harness, kwargs: settings)
  endforeach
endforeach
