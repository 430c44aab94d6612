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

# The stand-in takes the first two units. nvcc needs ten minutes for the shared tests, so it leaves those to
# scripts/toolkits and scripts/gpu.
units = {}
foreach name, sources : {'kernels': device_kernels, 'tests': bodies + found['device'], 'own_tests': support_bodies + found['device']}
  inputs = []
  foreach source : sources
    inputs += files('..' / source)
  endforeach
  units += {name: custom_target(input: inputs, output: name + '.cpp', command: [unity, '@OUTPUT@', '@INPUT@'])}
endforeach

gpu_objects = []
foreach name : ['kernels', 'own_tests']
  gpu_objects += custom_target(
    input: units[name],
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
static_library(
  'gpu_benchmark',
  '../../bench/gpu/measure.cpp',
  'smoke.cpp',
  cpp_args: stand_in_args,
  dependencies: ream_dep,
  build_by_default: false,
)
