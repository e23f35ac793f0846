"""The plain script: DINOv2-small at 224 pixels, in batches, under a linear head."""

import sys
from pathlib import Path

import timm
import torch
from PIL import Image

if __name__ == "__main__":
    name = "vit_small_patch14_dinov2.lvd142m"
    model = timm.create_model(name, pretrained=True, num_classes=34, img_size=224).eval()
    config = timm.data.resolve_data_config({"input_size": (3, 224, 224)}, model=model)
    transform = timm.data.create_transform(**config)
    paths = sorted(Path(sys.argv[1]).rglob("*.jpg"))
    with torch.inference_mode():
        for start in range(0, len(paths), 16):
            batch = [
                transform(Image.open(path).convert("RGB")) for path in paths[start : start + 16]
            ]
            print(model(torch.stack(batch)).softmax(dim=1).argmax(dim=1).tolist())
