# An installation builds none of these. The tests build all whose libraries are there.
cli11 = dependency('CLI11', required: false, include_type: 'system')
has_cli11 = cpp.has_header('CLI/CLI.hpp', dependencies: cli11)

# What only the tests run is left unoptimised, to compile sooner.
quickly = strict + ['optimization=0']
wanted = {
  'gmm': {'needs': ['CLI11'], 'options': strict},
  'kalman': {'needs': ['CLI11'], 'options': strict},
  'lstm': {'options': strict},
}
found_for_examples = {'CLI11': has_cli11}
example_dependencies = {'CLI11': cli11}
if get_option('tests')
  wanted += {
    'align': {'needs': ['CLI11']},
    'karcher': {'needs': ['CLI11']},
    'spots': {'needs': ['CLI11']},
    'pose_graph': {'needs': ['CLI11', 'Eigen']},
    'elastic': {'needs': ['CLI11', 'Eigen']},
    'tutorial': {'needs': ['Eigen']},
    'gmm_mpi': {'needs': ['CLI11', 'MPI']},
    'guide-arrays': {'source': 'guides/arrays.cpp'},
    'guide-fits': {'source': 'guides/fits.cpp'},
    'guide-mesh': {'source': 'guides/mesh.cpp'},
    'guide-filter': {'source': 'guides/filter.cpp'},
  }
  found_for_examples += {'Eigen': eigen.found(), 'MPI': mpi.found()}
  example_dependencies += {'Eigen': eigen, 'MPI': mpi}
endif

examples = {}
missing_examples = {}
foreach name, example : wanted
  dependencies = [ream_dep]
  foreach library : example.get('needs', [])
    dependencies += example_dependencies[library]
    if not found_for_examples[library]
      missing_examples += {name: library + ' was not found'}
    endif
  endforeach
  if name not in missing_examples
    examples += {
      name: executable(name, example.get('source', name + '.cpp'), dependencies: dependencies,
        override_options: example.get('options', quickly), build_by_default: get_option('tests')),
    }
  endif
endforeach

if not get_option('tests')
  subdir_done()
endif

# The headers and nothing else: no OpenMP, LAPACK, zlib or Xbyak.
if has_cli11
  examples += {'gmm_plain': executable('gmm_plain', 'gmm.cpp', include_directories: headers, dependencies: cli11, override_options: quickly)}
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
