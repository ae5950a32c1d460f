convrig_library(zoo convrig_core)
