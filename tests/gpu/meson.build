# nvcc runs as a custom target, because Meson 1.0 does not track the headers of CUDA sources.

# PTX for the oldest architecture runs on every GPU, and needs no assembler here.
nvcc_args = defines + (openmp.found() ? ['-Xcompiler=-fopenmp'] : []) + [
  '-std=c++20',
  '-ccbin=' + cpp.cmd_array()[-1],
  '-gencode=arch=compute_75,code=compute_75',
  '-Werror=all-warnings',
  '-DBOOST_TEST_DYN_LINK',
  '-I' + meson.project_source_root() / 'include',
]

# Unoptimised device code takes a quarter of the time to generate.
if run_command(nvcc, '--help', check: true).stdout().contains('--Ofast-compile')
  nvcc_args += '--Ofast-compile=max'
endif

# nvcc needs ten minutes for the shared tests, so it leaves those to scripts/toolkits and scripts/gpu.
gpu_objects = []
foreach name, sources : {'kernels': device_kernels, 'own_tests': support_bodies + found['device']}
  includes = []
  foreach source : sources
    includes += '#include "@0@"'.format(meson.project_source_root() / 'tests' / source)
  endforeach
  gpu_objects += custom_target(
    input: configure_file(output: name + '.cpp', command: ['printf', '%s\\n', includes], capture: true),
    output: name + '.o',
    depfile: name + '.d',
    command: [nvcc, nvcc_args, '-x', 'cu', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  )
endforeach

cuda_libraries = []
foreach name : ['cusolver', 'cublas', 'cudart']
  cuda_libraries += cpp.find_library(name, dirs: [toolkit / 'lib64', toolkit / 'lib'])
endforeach

cudnn = cpp.find_library('cudnn', dirs: [toolkit / 'lib64', toolkit / 'lib'], required: false)
has_cudnn = cudnn.found() and cpp.has_header('cudnn.h', args: cuda_headers)
if has_cudnn
  cuda_libraries += cudnn
else
  left_out += {'cudnn': 'cuDNN was not found'}
endif

gpu_test = executable(
  'gpu_test',
  ['skip.cpp'] + (has_cudnn ? ['cudnn_test.cpp'] : []),
  gpu_objects,
  objects: common_objects,
  cpp_args: cuda_headers,
  dependencies: basics + cuda_libraries,
  override_options: unoptimised,
)
programs += {'gpu': gpu_test}
test('gpu-calls-libraries', find_program('calls_libraries'), args: gpu_test)

# scripts/gpu builds and runs these three. Here they are only listed, for clang-tidy.
executable('probes', 'probes.cpp', cpp_args: cuda_headers, dependencies: cuda_libraries, build_by_default: false)
foreach name, source : {'gpu_benchmark': '../../bench/gpu/measure.cpp', 'smoke': 'smoke.cpp'}
  static_library(name, source, cpp_args: stand_in_args, dependencies: ream_dep, build_by_default: false)
endforeach
