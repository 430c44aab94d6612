project(
  'ream-bench',
  'cpp',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'b_ndebug=true', 'warning_level=2'],
)
add_project_arguments('-march=native', language: 'cpp')

# Each name is a source in the peer's folder. bench/run builds only those it needs.
families = {
  'ream': ['gaussian', 'matmul', 'cholesky', 'lu', 'qr', 'lstsq', 'eigh', 'svd', 'ldl', 'eig', 'gradients', 'tensor', 'kalman'],
  'eigen': ['gaussian', 'matmul', 'cholesky', 'lu', 'qr', 'lstsq', 'eigh', 'svd'],
}

types = {'float32': 'float'}
if get_option('lint')
  add_project_arguments('-DREAM_BENCH_LINT', language: 'cpp')
else
  types += {'float64': 'double'}
endif

openblas = dependency('openblas', required: false, include_type: 'system')
libraries = {
  'ream': declare_dependency(
    include_directories: '../include',
    compile_args: openblas.found() ? ['-DREAM_HAS_LAPACK'] : [],
    dependencies: openblas,
  ),
  'eigen': dependency('eigen3', required: false, include_type: 'system'),
}

harness = static_library('harness', 'harness.cpp', dependencies: dependency('benchmark', include_type: 'system'))

foreach peer, names : families
  if libraries[peer].found()
    foreach name : names
      foreach dtype, type : types
        executable(
          '_'.join([peer, name, dtype]),
          peer / name + '.cpp',
          cpp_args: '-DREAM_BENCH_TYPE=' + type,
          dependencies: libraries[peer],
          link_with: harness,
        )
      endforeach
    endforeach
  endif
endforeach
