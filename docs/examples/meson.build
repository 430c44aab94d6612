gmm = executable('gmm', 'gmm.cpp', dependencies: ream_dep, override_options: strict)
