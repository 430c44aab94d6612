# An installation builds none of these.
foreach name : ['gmm', 'kalman', 'lstm']
  program = executable(name, name + '.cpp', dependencies: ream_dep, override_options: strict, build_by_default: get_option('tests'))
  set_variable(name, program)
endforeach

if not get_option('tests')
  subdir_done()
endif

# Only the tests run these, so they are left unoptimised to compile sooner.
quickly = strict + ['optimization=0']
align = executable('align', 'align.cpp', dependencies: ream_dep, override_options: quickly)
karcher = executable('karcher', 'karcher.cpp', dependencies: ream_dep, override_options: quickly)
spots = executable('spots', 'spots.cpp', dependencies: ream_dep, override_options: quickly)
if eigen.found()
  pose_graph = executable('pose_graph', 'pose_graph.cpp', dependencies: [ream_dep, eigen], override_options: quickly)
  elastic = executable('elastic', 'elastic.cpp', dependencies: [ream_dep, eigen], override_options: quickly)
  tutorial = executable('tutorial', 'tutorial.cpp', dependencies: [ream_dep, eigen], override_options: quickly)
endif
if mpi.found()
  gmm_mpi = executable('gmm_mpi', 'gmm_mpi.cpp', dependencies: [ream_dep, mpi], override_options: quickly)
endif
if python_headers.found() and has_dlpack
  gaussian_module = shared_module(
    'ream_gaussian',
    'python/ream_gaussian.cpp',
    name_prefix: '',
    gnu_symbol_visibility: 'inlineshidden',
    dependencies: [ream_dep, python_headers],
    override_options: quickly,
  )
endif
