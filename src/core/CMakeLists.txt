convrig_library(core convrig_support)
