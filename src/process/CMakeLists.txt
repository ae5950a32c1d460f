convrig_library(process Threads::Threads)
