convrig_library(plan convrig_core)
