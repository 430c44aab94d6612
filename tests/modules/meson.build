# One program in several modules. module.cpp is optimised, as inlining decides which functions the linker may merge.

found_args = [
  '-DREAM_TEST_FOUND_LAPACK=@0@'.format(openblas.found()),
  '-DREAM_TEST_FOUND_ZLIB=@0@'.format(zlib.found()),
]

# clang-tidy checks the whole folder with the flags of this first target.
full_module = static_library(
  'full_module',
  'module.cpp',
  cpp_args: found_args + '-DREAM_TEST_MODULE=full_module',
  dependencies: ream_dep,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
  override_options: strict,
).extract_all_objects(recursive: false)
plug_in = shared_module('plug_in', objects: full_module, dependencies: ream_dep, link_language: 'cpp')

plug_in_test = static_library(
  'plug_in_test',
  'plug_in_test.cpp',
  dependencies: basics,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: unoptimised,
).extract_all_objects(recursive: false)
foreach name, exports : {'exported': true, 'unexported': false}
  program = executable(
    name + '_test',
    objects: [full_module, plug_in_test],
    dependencies: basics + cpp.find_library('dl', required: false),
    export_dynamic: exports,
    link_language: 'cpp',
  )
  test('modules-' + name, program, args: [exports ? [] : '--run_test=!errstate_*', '--', plug_in], env: threads)
endforeach

on_x86 = host_machine.cpu_family() == 'x86_64'
baseline = on_x86 ? ['-march=x86-64'] : []
plain_module = static_library(
  'plain_module',
  'module.cpp',
  cpp_args: baseline + '-DREAM_TEST_MODULE=plain_module',
  include_directories: headers,
  override_options: strict,
).extract_all_objects(recursive: false)
targets_test = static_library(
  'targets_test',
  'targets_test.cpp',
  cpp_args: baseline + found_args,
  include_directories: headers,
  dependencies: boost,
  override_options: unoptimised,
).extract_all_objects(recursive: false)
archive = custom_target(
  input: '../io/stored/array.npy',
  output: 'compressed.npz',
  command: [python, '-m', 'zipfile', '-c', '@OUTPUT@', '@INPUT@'],
)

# The first object supplies the standard library's templates, which may then use AVX2 for small copies.
processors = {'plain_first': 'Nehalem', 'full_first': 'Haswell'}
qemu = find_program('qemu-x86_64', required: false)
foreach name, modules : {'plain_first': [plain_module, full_module], 'full_first': [full_module, plain_module]}
  program = executable(name + '_test', objects: modules + targets_test, dependencies: basics, link_language: 'cpp')
  test('modules-' + name, program, args: ['--', archive], env: threads)
  if on_x86 and qemu.found()
    args = ['-cpu', processors[name], program, '--run_test=the_plain_*', '--', archive]
    test('modules-' + name + '-emulated', qemu, args: args, env: threads, timeout: 300)
  else
    left_out += {'modules-' + name + '-emulated': 'this is not x86-64, or qemu-x86_64 (qemu-user) was not found'}
  endif
endforeach

foreach name : ['host', 'stand-in']
  if name in programs
    test('modules-symbols-' + name, python, args: [files('symbols_test.py'), programs[name]])
  endif
endforeach
