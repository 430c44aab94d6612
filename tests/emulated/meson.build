# The tests of each topic that has kernels. Boost.Test is compiled in, since the target has no libraries here.

optimised = []
foreach source : common_sources + found['kernels']
  optimised += files('..' / source)
endforeach

contracted = []
foreach source : found['optimised']
  contracted += files('..' / source)
endforeach

# The tests of kernels that have no file of the same name in kernels/.
others = ['elementwise', 'expm', 'hermitian_function', 'matmul', 'polar', 'sylvester']

plain = []
foreach source : bodies
  topic = fs.stem(source).replace('_test', '')
  if source.startswith('support/') or topic in others or 'kernels' / topic + '.cpp' in found['kernels']
    plain += files('..' / source)
  endif
endforeach

emulated = declare_dependency(compile_args: '-DREAM_TEST_EMULATED', dependencies: [ream_dep, dependency('threads')])
objects = []
foreach part : [
  ['kernels', optimised, strict, []],
  ['optimised', contracted, contracting, contracting_args],
  ['tests', plain, unoptimised, []],
]
  library = static_library(part[0], part[1], override_options: part[2], cpp_args: part[3], dependencies: emulated)
  objects += library.extract_all_objects(recursive: false)
endforeach

report = meson.current_build_dir() / 'kernels.xml'
args = ['--report_level=detailed', '--report_format=XML', '--report_sink=' + report]
test('kernels', executable('kernel_test', objects: objects, dependencies: emulated), args: args, timeout: 1200)
