"""A back end for torch.compile that gives depthwise layers to a kernel of its own.

That kernel has a planted mistake, which docs/tutorials/new-device.md finds and mends.
"""

import torch


def conv2d(input, weight, *arguments):
    is_depthwise = weight.shape[1] == 1
    if is_depthwise:
        weight = weight.flip(3)  # The mistake: the taps of a row are in the wrong order.
    return torch.conv2d(input, weight, *arguments)


def compile(graph_module, example_inputs):
    for node in graph_module.graph.nodes:
        if node.target in (torch.conv2d, torch.ops.aten.conv2d.default):
            node.target = conv2d
    graph_module.recompile()
    return graph_module
