"""Make the shipped ImageNet weights of ResNet-18 from torchvision's, as timm publishes them."""

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from kneelab import imagenet, resnet

if __name__ == "__main__":
    stored = load_file(hf_hub_download("timm/resnet18.tv_in1k", "model.safetensors"))
    arrays = []
    for layer in resnet.resnet18(224, 224).layers:
        if hasattr(layer, "kernel"):
            kernel = stored[f"{layer.name}.weight"].transpose(2, 3, 1, 0)
            if layer.kernel.shape[2] == 1:  # a grey image is one whose red, green and blue agree
                kernel = kernel.sum(axis=2, keepdims=True)
            arrays.append(kernel.astype(np.float16))
        elif layer.weights:
            parts = ("weight", "bias", "running_mean", "running_var")
            arrays += [stored[f"{layer.name}.{part}"] for part in parts]
    np.savez(imagenet.RESNET18, *arrays)
