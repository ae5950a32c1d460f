# The first has no index_type.
./bin/ckProfiler grouped_conv_fwd 0 3 1 2 0 1 2 1 2 6 4 3 3 8 8 1 1 1 1 1 1 1 1 2>&1 | tee log
ckProfiler grouped_conv_bwd_weight 1 2 $verify 2 0 1 \
  2 2 2 3 2 3 1 9 12 2 1 1 1 1 0 1 0 all --instance 3
