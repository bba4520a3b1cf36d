"""Make the shipped ImageNet weights of ResNet-18."""

import numpy as np

from kneelab import runs
from kneelab.models import imagenet, resnet

if __name__ == "__main__":
    np.savez(imagenet.RESNET18, *runs.compact(imagenet.from_hub(resnet.resnet18(224, 224))))
