import json
import stat

import gguf
import numpy as np
import pytest
from safetensors.numpy import save_file

from apps.core.errors import Refused
from apps.inference.answers.writing import complete
from apps.inference.servers.embedded import files, running_model
from apps.inference.servers.status import Announcement, ModelStatus, announce, model_status, server_lock
from tests.support.use_cases import find_model

CONFIG = {
    "model_type": "llama",
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "max_position_embeddings": 512,
    "rms_norm_eps": 1e-5,
    "rope_theta": 10000.0,
    "vocab_size": 260,
    "eos_token_id": 257,
}


@pytest.fixture(autouse=True)
def folders(settings, tmp_path):
    settings.MODEL_URL, settings.DATA_DIR, settings.MODEL_CACHE_DIR = "", tmp_path, tmp_path / "cache"


@pytest.fixture
def published(monkeypatch):
    """Stands in for the hub with a one-layer model of random weights. Lists the files that were asked for."""
    asked = []

    def download(repository, patterns, folder, report):
        asked.append(patterns)
        folder.mkdir(exist_ok=True)
        (folder / "config.json").write_text(json.dumps(CONFIG))
        letters = [*gguf.vocab.bytes_to_unicode().values(), "ab"]
        tokenizer = {
            "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}]},
            "added_tokens": [{"id": 257, "content": "<|im_end|>", "special": True}],
            "model": {"vocab": {letter: number for number, letter in enumerate(letters)}, "merges": ["a b"]},
        }
        (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
        parts = [*(f"self_attn.{each}" for each in "qkvo"), "mlp.gate", "mlp.up", "mlp.down"]
        shapes = {f"layers.0.{part}_proj": (64, 64) for part in parts} | {"embed_tokens": (260, 64)}
        shapes |= dict.fromkeys(["norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"], 64)
        dice = np.random.default_rng(1)
        weights = {f"model.{name}.weight": dice.normal(size=shape).astype("bfloat16") for name, shape in shapes.items()}
        save_file(weights, folder / "model.safetensors")

    monkeypatch.setattr(files, "_download", download)
    return asked


def test_a_converted_model_is_served_behind_a_key_and_stopped(published, settings):
    settings.MODEL = str(files.get_model_file("someone/tiny", lambda status: None))
    with running_model():
        model = find_model(1, "")
        assert model.url.startswith("http://127.0.0.1:")
        assert stat.S_IMODE((settings.DATA_DIR / "model.json").stat().st_mode) == 0o600
        stages = []
        complete(model, "ab", max_tokens=2, stages=stages)
        assert stages[0].completion_tokens > 0
        with pytest.raises(Refused, match="refused its key"):
            complete(type(model)(url=model.url, is_trusted=True), "ab")
        with running_model():
            assert find_model(1, "") == model
        assert model_status().state == "ready"
    assert model_status().state == "stopped"


def test_an_interrupted_conversion_does_no_harm_and_a_finished_one_is_kept(published, settings):
    def interrupt(status):
        if status.state == "preparing" and status.fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        files.get_model_file("someone/tiny", interrupt)
    assert not list(settings.MODEL_CACHE_DIR.glob("*.gguf"))
    path = files.get_model_file("someone/tiny", lambda status: None)
    assert len(gguf.GGUFReader(path).tensors) == 11
    published.clear()
    assert (files.get_model_file("someone/tiny", interrupt), published) == (path, [])
    assert not list(settings.MODEL_CACHE_DIR.glob("*.download"))


def test_a_model_that_cannot_be_converted_is_refused_before_its_weights_are_fetched(published, monkeypatch):
    monkeypatch.setitem(CONFIG, "model_type", "mamba")
    with pytest.raises(Refused, match="Give a GGUF file"):
        files.get_model_file("someone/tiny", lambda status: None)
    assert published == [["config.json"]]


@pytest.mark.parametrize(("name", "cause"), [("models/absent.gguf", "neither a file"), (__file__, "not be loaded")])
def test_a_model_that_cannot_be_loaded_says_why(settings, name, cause):
    settings.MODEL = name
    with pytest.raises(Refused, match="did not start"), running_model():
        pass
    assert model_status().state == "failed"
    assert cause in model_status().detail


def test_a_turn_is_refused_while_the_model_loads_and_once_its_process_is_gone():
    with server_lock():
        announce(Announcement(ModelStatus("downloading", "Downloading.", 0.4)))
        assert model_status().fraction == 0.4
        with pytest.raises(Refused) as loading:
            find_model(1, "")
    with pytest.raises(Refused) as gone:
        find_model(1, "")
    assert (loading.value.code, gone.value.code) == ("model_loading", "model_unavailable")
