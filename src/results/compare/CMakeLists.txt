convrig_library(compare convrig_core)
