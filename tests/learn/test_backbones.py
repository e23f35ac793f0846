import json
import subprocess
import sys

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import save_file

from lifeclef import bird, plant
from lifeclef.common.errors import LifeclefError
from lifeclef.learn.backbones import DINOV2, freeze, kept_in_cache
from lifeclef.learn.networks.pruning import PrunedTransformer
from lifeclef.learn.vectors import unit
from lifeclef.plant.framing import Framing, read_subject
from lifeclef.plant.synthetic import write_species_folders
from tiny_networks import save_timm

PIXELS = np.random.default_rng(0).integers(256, size=(160, 160, 3), dtype=np.uint8)


def normalised(mean, deviation, pixels=PIXELS):
    return torch.tensor((pixels / 255 - mean) / deviation).permute(2, 0, 1)[None].float()


def assert_exports(folder, expected):
    found = freeze(str(folder), 160, drop_patches=True).network(PIXELS)
    np.testing.assert_allclose(found, expected.detach().numpy()[0], atol=1e-4)


@pytest.mark.parametrize("architecture", ["test_vit", "test_resnet"])
def test_a_timm_folder_gives_timms_embedding(tmp_path, architecture):
    theirs = timm.create_model(
        f"local-dir:{save_timm(architecture, tmp_path)}", pretrained=True, num_classes=0
    ).eval()
    assert_exports(
        tmp_path, theirs(normalised(theirs.pretrained_cfg["mean"], theirs.pretrained_cfg["std"]))
    )


def test_a_folder_laid_out_as_bioclips_gives_open_clips_embedding(tmp_path):
    import open_clip

    model = {
        "embed_dim": 16,
        "vision_cfg": {"image_size": 160, "layers": 1, "width": 64, "patch_size": 32},
        "text_cfg": {"context_length": 4, "vocab_size": 8, "width": 16, "heads": 1, "layers": 1},
    }
    config = {"model_cfg": model, "preprocess_cfg": {"mean": [0.4] * 3, "std": [0.3] * 3}}
    theirs = open_clip.CLIP(**model).eval()
    (tmp_path / "open_clip_config.json").write_text(json.dumps(config))
    (tmp_path / "README.md").write_text("---\nlicense: mit\n---\n")
    save_file(theirs.state_dict(), tmp_path / "open_clip_model.safetensors")
    assert_exports(tmp_path, theirs.encode_image(normalised(0.4, 0.3)))
    assert freeze(str(tmp_path), 160, drop_patches=True).credit.licence == "mit"


def test_a_transformers_folder_gives_its_class_token(tmp_path):
    import transformers

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 160}
    theirs = transformers.ViTModel(transformers.ViTConfig(**sizes)).eval()
    theirs.save_pretrained(tmp_path)
    transformers.ViTImageProcessor(size={"height": 160, "width": 160}).save_pretrained(tmp_path)
    assert_exports(tmp_path, theirs(normalised(0.5, 0.5)).last_hidden_state[:, 0])
    save_file({"other": torch.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(LifeclefError, match="weights do not fit"):
        freeze(str(tmp_path), 160, drop_patches=True)


def test_a_pruned_transformer_that_drops_nothing_is_timms():
    vit, picture = timm.create_model("test_vit", num_classes=0).eval(), normalised(0.5, 0.5)
    torch.testing.assert_close(PrunedTransformer(vit, {1: 1.0})(picture), vit(picture))


def test_the_fast_default_stays_close_to_the_real_network(real_data):
    theirs = timm.create_model(DINOV2, pretrained=True, num_classes=0, img_size=224).eval()
    ours = freeze(DINOV2, 224, drop_patches=True).network
    for path in sorted((real_data / "plant/flowers/train").rglob("*.jpg"))[::120]:
        pixels = Framing().apply(read_subject(path, 224))
        exact = theirs(
            normalised(theirs.pretrained_cfg["mean"], theirs.pretrained_cfg["std"], pixels)
        )
        assert unit(ours(pixels)) @ unit(exact.detach().numpy()[0]) > 0.9


def test_without_a_network_the_error_says_how_to_use_a_folder(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("LIFECLEF_CACHE", str(tmp_path / "cache"))
    write_species_folders(tmp_path / "leaves", each=1)
    outcome = cli("plant", "train", "leaves", "--out", "m")
    assert outcome.status == 1
    assert "pass --backbone FOLDER" in outcome.err.splitlines()[-1]


def test_a_backbone_that_cannot_be_used_says_why(tmp_path):
    write_species_folders(tmp_path / "leaves", each=1)
    vit = save_timm("test_vit", tmp_path / "vit")
    for task, options, message in (
        (plant, {"backbone": "magic_net"}, "not a folder, a timm name or a hub name"),
        (plant, {"backbone": "resnet18.magic"}, "not a folder, a timm name or a hub name"),
        (plant, {"backbone": tmp_path / "leaves"}, r"has no config\.json"),
        (plant, {"backbone": vit, "method": "cnn"}, "convolutional networks"),
        (bird, {"backbone": vit}, "has no backbone"),
    ):
        with pytest.raises(LifeclefError, match=message):
            task.train(tmp_path / "leaves", **options)


@pytest.mark.parametrize("name", ["network.onnx", "credit.json"])
def test_a_damaged_network_in_the_cache_is_made_again(name):
    made = []

    def export(path):
        made.append(path.write_bytes(b"whole"))

    for _ in range(2):
        path = kept_in_cache("made up", name, export).network.path
    path.with_name(name).write_bytes(b"wh\xffle")
    assert kept_in_cache("made up", name, export).network.path.read_bytes() == b"whole"
    assert len(made) == 2


def test_a_loaded_model_notices_when_its_network_is_no_longer_the_same(tmp_path):
    write_species_folders(tmp_path / "leaves", each=1)
    vit = save_timm("test_vit", tmp_path / "vit")
    plant.train(tmp_path / "leaves", tmp_path / "m", backbone=vit)
    stale = plant.load(tmp_path / "m")
    (network,) = (tmp_path / "m").glob("*.onnx")
    network.write_bytes(network.read_bytes())  # as a copy on another machine would be
    assert len(stale.predict(tmp_path / "leaves", top=1)) == 6
    network.write_bytes(network.read_bytes()[::-1])
    write_species_folders(tmp_path / "new", each=1, seed=1)
    with pytest.raises(LifeclefError, match="load the model again"):
        stale.predict(tmp_path / "new")


def test_predicting_imports_no_torch(tmp_path):
    write_species_folders(tmp_path / "leaves", each=1)
    plant.train(
        tmp_path / "leaves", tmp_path / "m", backbone=save_timm("test_vit", tmp_path / "vit")
    )
    code = (
        "import sys, pathlib, lifeclef.plant; model = lifeclef.plant.load('m');"
        "model.scorer.score([model.extractor(next(pathlib.Path().rglob('*.jpg')))]);"
        "print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"False"
