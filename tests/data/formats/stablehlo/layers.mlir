module @jit_step {
  func.func public @main(%arg0: tensor<2x4x8x8xf32>, %arg1: tensor<6x4x3x3xf32>, %arg2: tensor<2x9x12x4xf16>, %arg3: tensor<2x5x12x6xf16>) -> tensor<3x1x2x6xf16> {
    %0 = stablehlo.convolution(%arg0, %arg1) dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1], window = {pad = [[1, 1], [1, 1]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<2x4x8x8xf32>, tensor<6x4x3x3xf32>) -> tensor<2x6x8x8xf32>
    %1 = "stablehlo.convolution"(%arg2, %arg3) <{batch_group_count = 2 : i64, dimension_numbers = #stablehlo.conv<[f, 0, 1, b]x[i, 0, 1, o]->[0, 1, b, f]>, feature_group_count = 1 : i64, padding = dense<[[1, 1], [0, 0]]> : tensor<2x2xi64>, rhs_dilation = array<i64: 2, 1>, window_strides = dense<1> : tensor<2xi64>}> : (tensor<2x9x12x4xf16>, tensor<2x5x12x6xf16>) -> tensor<3x1x2x6xf16>
    return %1 : tensor<3x1x2x6xf16>
  }
}
