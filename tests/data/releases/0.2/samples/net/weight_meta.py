class Program_weight_tensor_meta_L_x_:
    name = 'L_x_'
    shape = [2, 3, 16, 16]
    dtype = 'torch.float32'
    mean = 0.05
    std = 2.0


class Program_weight_tensor_meta_L_self_w1_:
    name = 'L_self_w1_'
    shape = [8, 3, 3, 3]
    dtype = 'torch.float32'
    mean = 0.05
    std = 2.0


class Program_weight_tensor_meta_L_self_w2_:
    name = 'L_self_w2_'
    shape = [6, 4, 3, 3]
    dtype = 'torch.float32'
    mean = 0.05
    std = 2.0


class Program_weight_tensor_meta_L_self_w3_:
    name = 'L_self_w3_'
    shape = [6, 5, 3, 3]
    dtype = 'torch.float32'
    mean = 0.05
    std = 2.0
