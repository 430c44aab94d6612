# One set of test bodies, three programs:
#   host       kernels, support, shared, optimised, codegen, host, io
#   stand-in   kernels, support, shared, optimised, cuda, standin     the CUDA back end, by g++, against tests/standin
#   gpu        kernels, support, optimised, cuda, gpu                 the CUDA back end, by nvcc, against the real libraries
# The shared tests are in autodiff, expr, ops, passes, random and solvers.
# A cross build has only the kernels' tests, in one program that an emulator runs.
# Sources are found by folder when Meson configures, which scripts/test has it do on each run.

fs = import('fs')
sh = find_program('sh')
python = find_program('python3')
check_error = find_program('compile_errors/check')

# Most of the time on a source goes to its headers and their templates, so Meson joins a target's sources into one unit.
# That is why each test has a namespace of its own.
joined = ['unity=on', 'unity_size=1000']
joined_args = cpp.get_id() == 'gcc' ? ['-Wno-subobject-linkage'] : []

found = {}
foreach name, pattern : {
  'kernels': 'kernels/*.cpp',
  'support': 'support/*.cpp',
  'shared': 'autodiff/*.cpp expr/*.cpp ops/*.cpp passes/*.cpp random/*.cpp solvers/*.cpp',
  'optimised': 'optimised/*.cpp',
  'host': 'codegen/*.cpp host/*.cpp io/*.cpp',
  'device': 'cuda/*.cpp optimised/*.cpp',
  'standin': 'standin/*.cpp',
  'compile_errors': 'compile_errors/*.cpp',
  'fuzz': 'fuzz/*.cpp',
}
  script = 'cd "$0" && LC_ALL=C ls -d @0@ 2>/dev/null'.format(pattern)
  found += {name: run_command(sh, '-c', script, meson.current_source_dir(), check: false).stdout().split()}
endforeach

# These know no back end, so they compile once for all three programs.
common_sources = ['support/array_reference.cpp', 'support/main.cpp', 'support/reference.cpp']
support_bodies = []
foreach source : found['support']
  support_bodies += source in common_sources ? [] : source
endforeach
bodies = found['shared'] + support_bodies

# Objects are linked with the optimised ones first, so that the linker keeps their copy of an inline function.
unoptimised = strict + ['optimization=0']

# The tests in optimised/ can fail only where the compiler contracts products and sums, whatever the build's own level.
contracting = strict + ['optimization=2']
contracting_args = ['-ffp-contract=fast']

if meson.is_cross_build()
  subdir('emulated')
  subdir_done()
endif

boost = declare_dependency(
  dependencies: dependency('boost', modules: 'unit_test_framework', static: false),
  compile_args: '-DBOOST_TEST_DYN_LINK',
)
basics = [ream_dep, boost, dependency('threads')]

common = static_library('common', common_sources, dependencies: basics, override_options: strict)
common_objects = common.extract_all_objects(recursive: false)

# Programs run side by side, so idle threads must sleep.
threads = {'OMP_WAIT_POLICY': 'passive', 'OPENBLAS_NUM_THREADS': '1'}

list_includes = cpp.cmd_array() + ['-MM', '-MG', '-nostdinc', '-I.'] + defines

if get_option('only').length() > 0
  subdir('partial')
  subdir_done()
endif

programs = {}
left_out = {}

nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
lapacke = dependency('lapacke', required: get_option('cuda'), include_type: 'system')
boost_context = dependency('boost', modules: 'context', required: get_option('cuda'))
cuda_headers = []
if nvcc.found()
  toolkit = fs.parent(fs.parent(run_command('realpath', nvcc.full_path(), check: true).stdout().strip()))
  foreach folder : [toolkit / 'include', toolkit / 'include/cccl']
    cuda_headers += fs.is_dir(folder) and folder != '/usr/include' ? '-isystem' + folder : []
  endforeach
endif

if not nvcc.found()
  no_cuda = get_option('cuda').disabled() ? 'the cuda option is disabled' : 'the CUDA Toolkit was not found'
elif not cpp.has_header_symbol('cusolverDn.h', 'cusolverDnXsyevBatched', args: cuda_headers, required: get_option('cuda'))
  no_cuda = 'the CUDA Toolkit has no cuSOLVER, or is older than 12.6.2'
elif not lapacke.found()
  no_cuda = 'LAPACKE (liblapacke-dev) was not found'
elif not boost_context.found() or not find_program('tcc', required: get_option('cuda')).found()
  no_cuda = 'Boost.Context (libboost-context-dev) or tcc was not found'
else
  no_cuda = ''
endif
summary('CUDA tests', no_cuda == '' ? true : 'left out: ' + no_cuda, bool_yn: true)

stand_in_args = cuda_headers + ['-DREAM_TEST_STAND_IN']
if no_cuda == ''
  # A device has only the kernels whose headers its tests include, since some are the host's alone.
  includes = run_command(list_includes, '-DREAM_TEST_STAND_IN', files(bodies + found['device']), check: true)
  device_kernels = []
  foreach source : found['kernels']
    device_kernels += includes.stdout().contains(source.replace('.cpp', '.hpp')) ? source : []
  endforeach

  subdir('gpu')

  stand_in = declare_dependency(compile_args: stand_in_args, dependencies: basics + [lapacke, boost_context, dependency('dl')],
    link_args: ['-Wl,-rpath,' + toolkit / 'lib64', '-Wl,-rpath,' + toolkit / 'lib'])
  library_sources = []
  test_sources = []
  foreach source : found['standin']
    if source.endswith('_test.cpp')
      test_sources += source
    else
      library_sources += source
    endif
  endforeach
  objects = []
  # A mistyped entry point would otherwise be a harmless overload.
  foreach part : [
    ['library', library_sources, strict, ['-Werror=missing-declarations']],
    ['kernels', device_kernels, strict + joined + ['optimization=1'], []],
    ['shared_tests', bodies, unoptimised + joined, joined_args],
    ['own_tests', found['device'] + test_sources, unoptimised + joined, joined_args],
  ]
    objects += static_library(
      'stand_in_' + part[0],
      part[1],
      override_options: part[2],
      cpp_args: part[3],
      dependencies: stand_in,
    ).extract_all_objects(recursive: false)
  endforeach
  programs += {'stand-in': executable('stand_in_test', objects: [common_objects] + objects, dependencies: stand_in)}
  guide = executable('gpu_guide', '../docs/examples/guides/gpu.cpp', objects: objects[0], dependencies: stand_in,
    cpp_args: '-include' + meson.current_source_dir() / 'standin/policy.hpp', override_options: unoptimised)
  test('example-guide-gpu', guide, env: threads, timeout: 600)
else
  left_out += {'stand-in': no_cuda, 'gpu': no_cuda}
endif

if eigen.found() and has_dlpack
  found += {'host': found['host'] + ['interop/eigen_dlpack_test.cpp']}
else
  left_out += {'eigen-and-dlpack': 'Eigen 3.4 (libeigen3-dev) or DLPack (libdlpack-dev) was not found'}
endif

# Contraction could also make the bits depend on the path that a matrix takes. That test is for the host alone.
same_bits = 'host/same_bits_test.cpp'
host_sources = []
foreach source : found['host']
  host_sources += source == same_bits ? [] : source
endforeach

host_kernels = static_library('host_kernels', found['kernels'], dependencies: basics, override_options: strict + joined)
objects = [host_kernels.extract_all_objects(recursive: false), common_objects]
foreach part : [
  ['optimised', found['optimised'] + same_bits, contracting, contracting_args],
  ['shared_tests', bodies, unoptimised + joined, joined_args],
  ['own_tests', host_sources, unoptimised + joined, joined_args],
]
  objects += static_library(
    'host_' + part[0],
    part[1],
    override_options: part[2],
    cpp_args: part[3],
    dependencies: basics + eigen,
  ).extract_all_objects(recursive: false)
endforeach
programs += {'host': executable('host_test', objects: objects, dependencies: basics)}

if 'stand-in' in programs
  # The same program under `threads`, less the suites that choose their own settings. Compiling a kernel for every
  # evaluation is slow, so only some of the shared tests do so here, and all of them in scripts/stress.
  foreach name, run : {
    'stand-in-threads': [
      '!stand_in,device_calls,device_context,device_launches,eigh_lowering,generated_kernels,large_jobs',
      {'REAM_TEST_NODE_BY_NODE': '1'},
    ],
    'stand-in-generated': ['device_values,gradients,higher_order,jacobians,loops,while_loops,special_functions,along_axes,random_programs*,motions,sparse_assembly,generated_fits', {}],
  }
    report = meson.current_build_dir() / name + '.xml'
    test(
      name,
      programs['stand-in'],
      args: ['--run_test=' + run[0], '--report_level=detailed', '--report_format=XML', '--report_sink=' + report],
      env: threads + {'REAM_TEST_STRATEGY': 'threads'} + run[1],
      timeout: 1200,
    )
  endforeach
endif
if has_xbyak
  # Once more with every stage compiled that can be, however small its batch.
  test(
    'host-compiled',
    programs['host'],
    args: ['--report_level=detailed', '--report_format=XML', '--report_sink=' + meson.current_build_dir() / 'host-compiled.xml'],
    env: threads + {'REAM_TEST_ENGINE': 'compiled'},
    timeout: 1200,
    priority: 1,
  )
else
  left_out += {'host-compiled': 'Xbyak (libxbyak-dev) was not found'}
endif
foreach name, program : programs
  report = meson.current_build_dir() / name + '.xml'
  args = ['--report_level=detailed', '--report_format=XML', '--report_sink=' + report]
  test(name, program, args: args, env: threads + {'REAM_TEST_NODE_BY_NODE': '1'}, timeout: 1200, priority: 1)
endforeach

subdir('modules')

export_generator = executable(
  'export_generator',
  'export/generate.cpp',
  link_with: host_kernels,
  dependencies: ream_dep,
  override_options: unoptimised,
)
foreach compiler : ['gcc', 'clang', 'nvcc', 'aarch64']
  test('export-' + compiler, python, args: [files('export/export_test.py'), export_generator, compiler], timeout: 600)
endforeach

# Each example's test, if the example has more to check than its own exit status.
example_checks = {
  'gmm': ['gmm_test.py'],
  'gmm_plain': ['gmm_test.py'],
  'kalman': ['kalman_test.py'],
  'spots': ['jobs_test.py', 'Spots'],
  'pose_graph': ['jobs_test.py', 'PoseGraph'],
  'elastic': ['jobs_test.py', 'Elastic'],
}
foreach name, program : examples
  if name in example_checks
    check = example_checks[name]
    args = [files('examples' / check[0]), program] + (check.length() > 1 ? check[1] : [])
    test('example-' + name, python, args: args, env: threads, timeout: 600)
  elif name != 'gmm_mpi'
    test('example-' + name, program, env: threads, timeout: 600)
  endif
endforeach
foreach name, reason : missing_examples
  left_out += {'example-' + name: reason}
endforeach

# The module uses Python's stable ABI, so any interpreter that has NumPy can load it.
with_numpy = []
foreach interpreter : [python, find_program('/usr/bin/python3', required: false)]
  if interpreter.found() and run_command(interpreter, '-c', 'import numpy; numpy.from_dlpack', check: false).returncode() == 0
    with_numpy += interpreter
  endif
endforeach
if python_headers.found() and has_dlpack and with_numpy.length() > 0
  test('example-python', with_numpy[0], args: [files('examples/python_test.py'), gaussian_module], env: threads)
else
  left_out += {'example-python': 'python3-dev, python3-numpy or libdlpack-dev was not found'}
endif

mpirun = find_program('mpirun', required: false)
if 'gmm_mpi' in examples and mpirun.found()
  mpi_test = executable(
    'mpi_test',
    'mpi/mpi_test.cpp',
    link_with: [host_kernels, common],
    dependencies: basics + mpi,
    override_options: unoptimised,
  )
  test('mpi', python, args: [files('mpi/ranks_test.py'), mpirun.full_path(), mpi_test, examples['gmm_mpi']], timeout: 900)
else
  left_out += {'mpi': 'MPI (libopenmpi-dev, openmpi-bin) or CLI11 (libcli11-dev) was not found'}
endif

test('packaging', find_program('../scripts/packaging'), args: '--quick', timeout: 600)
test('manual', python, args: files('../scripts/check_docs.py'))
test('layers', python, args: files('layers_test.py'))

# Compiling it is the test. Its functions are inline and unused, so no code is generated.
has_bridges = eigen.found() and has_dlpack and mpi.found()
static_library(
  'public_names',
  'public_names.cpp',
  cpp_args: (has_bridges ? ['-DREAM_TEST_BRIDGES'] : []) + (no_cuda == '' ? stand_in_args : []),
  dependencies: [ream_dep, eigen, mpi],
  override_options: unoptimised,
)
test('public-names', python, args: files('public_names_test.py'))

# For clang-tidy. scripts/packaging builds it.
static_library('packaging_extras', 'packaging/extras/whiten.cpp', dependencies: ream_dep, build_by_default: false)

# For clang-tidy. scripts/fuzz and scripts/stress build these with their own flags.
foreach source : found['fuzz']
  static_library(fs.stem(source), source, dependencies: ream_dep, build_by_default: false)
endforeach

foreach source : found['compile_errors']
  name = 'compile-error-' + fs.stem(source)
  on_device = fs.stem(source).startswith('cuda_')
  if on_device and no_cuda != ''
    left_out += {name: no_cuda}
  else
    flags = ['-std=c++20', '-I' + meson.project_source_root() / 'include'] + (on_device ? stand_in_args : [])
    test(name, check_error, args: [files(source), cpp.cmd_array(), flags], timeout: 120)
  endif
endforeach

foreach name, reason : left_out
  test(name, sh, args: ['-c', 'echo "$0"; exit 77', reason])
endforeach
