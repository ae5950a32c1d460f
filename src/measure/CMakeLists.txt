convrig_library(measure convrig_core)
