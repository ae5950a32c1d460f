convrig_library(process convrig_support Threads::Threads)
