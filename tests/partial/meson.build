# With -Donly=ops/lu_test.cpp,..., those tests of the host become one program, with only the kernels that they include.

chosen = []
foreach source : get_option('only') + support_bodies
  chosen += files('..' / source)
endforeach

included = run_command(list_includes, chosen, check: true).stdout()
kernels = []
foreach source : found['kernels']
  kernels += included.contains(source.replace('.cpp', '.hpp')) ? files('..' / source) : []
endforeach

objects = [common_objects]
foreach part : [['kernels', kernels, strict], ['tests', chosen, unoptimised]]
  library = static_library(part[0], part[1], override_options: part[2], dependencies: basics + eigen)
  objects += library.extract_all_objects(recursive: false)
endforeach
test('partial', executable('partial_test', objects: objects, dependencies: basics), env: threads, timeout: 0)
