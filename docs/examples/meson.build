gmm = executable('gmm', 'gmm.cpp', dependencies: ream_dep, override_options: strict)
kalman = executable('kalman', 'kalman.cpp', dependencies: ream_dep, override_options: strict)
lstm = executable('lstm', 'lstm.cpp', dependencies: ream_dep, override_options: strict)
