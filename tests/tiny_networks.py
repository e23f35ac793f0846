"""Untrained networks saved as the hub would hold them, so that tests download nothing."""

import timm
import torch
from timm.models._hub import save_for_hf


def save_timm(architecture, folder):
    torch.manual_seed(0)
    network = timm.create_model(architecture)
    save_for_hf(network, str(folder), safe_serialization=True)
    return str(folder)
