# One program in several modules. module.cpp is optimised, as inlining decides which functions the linker may merge.

full_module = static_library(
  'full_module',
  'module.cpp',
  cpp_args: '-DREAM_TEST_MODULE=full_module',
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
    dependencies: basics + dependency('dl'),
    export_dynamic: exports,
    link_language: 'cpp',
  )
  test('modules-' + name, program, args: [exports ? [] : '--run_test=!errstate_*', '--', plug_in], env: threads)
endforeach
