convrig_library(timing convrig_core)
