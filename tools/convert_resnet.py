"""Make the shipped ImageNet weights of ResNet-18."""

import numpy as np
from ship import compact

from kneelab.models import imagenet, resnet

if __name__ == "__main__":
    np.savez(imagenet.RESNET18, *compact(imagenet.from_hub(resnet.resnet18(224, 224))))
