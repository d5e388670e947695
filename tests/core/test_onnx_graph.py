import math

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from apps.core.embeddings.encoders import MULTILINGUAL

WIDTH, WORDS = 64, ["?", "hola", "mundo", "tiempo"]


def make_weights():
    dice, layer = np.random.default_rng(0), "encoder.layer.0"
    shapes = {f"embeddings.{name}_embeddings.weight": (8, WIDTH) for name in ("word", "position", "token_type")}
    for name in ("self.query", "self.key", "self.value", "output.dense"):
        shapes |= {f"{layer}.attention.{name}.weight": (WIDTH, WIDTH), f"{layer}.attention.{name}.bias": WIDTH}
    shapes |= {f"{layer}.intermediate.dense.weight": (96, WIDTH), f"{layer}.intermediate.dense.bias": 96}
    shapes |= {f"{layer}.output.dense.weight": (WIDTH, 96), f"{layer}.output.dense.bias": WIDTH}
    for name in ("embeddings", f"{layer}.attention.output", f"{layer}.output"):
        shapes |= {f"{name}.LayerNorm.weight": WIDTH, f"{name}.LayerNorm.bias": WIDTH}
    return {name: dice.normal(0, 0.5, shape).astype(np.float32) for name, shape in shapes.items()}


def work_out(weights, ids):
    """One layer of BERT with two heads, from its definition."""

    def dense(x, name):
        return x @ weights[f"encoder.layer.0.{name}.weight"].T + weights[f"encoder.layer.0.{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
        return x * weights[f"{name}.LayerNorm.weight"] + weights[f"{name}.LayerNorm.bias"]

    rows = {"word": ids, "position": range(len(ids)), "token_type": [0]}
    x = norm(sum(weights[f"embeddings.{name}_embeddings.weight"][row] for name, row in rows.items()), "embeddings")
    parts, heads = [np.hsplit(dense(x, f"attention.self.{name}"), 2) for name in ("query", "key", "value")], []
    for query, key, value in zip(*parts, strict=True):
        odds = np.exp(query @ key.T / math.sqrt(WIDTH / 2))
        heads.append(odds / odds.sum(1, keepdims=True) @ value)
    x = norm(x + dense(np.hstack(heads), "attention.output.dense"), "encoder.layer.0.attention.output")
    wide = dense(x, "intermediate.dense")
    wide = wide * (1 + np.vectorize(math.erf)(wide / math.sqrt(2))) / 2
    vector = norm(x + dense(wide, "output.dense"), "encoder.layer.0.output").sum(0)
    return vector / np.linalg.norm(vector)


def test_the_publishers_weights_run_as_bert_even_from_behind_a_link(settings, tmp_path, monkeypatch):
    settings.USE_EMBEDDINGS, settings.MODEL_CACHE_DIR = True, tmp_path
    (folder := tmp_path / "sentence-transformers--paraphrase-multilingual-MiniLM-L12-v2").mkdir()
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(WORDS)}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file(weights := make_weights(), tmp_path / "blob", {"format": "pt"})
    (folder / "model.safetensors").symlink_to(tmp_path / "blob")
    monkeypatch.setattr(MULTILINGUAL, "_encoder", None)
    vectors = MULTILINGUAL.get().encode(["hola mundo", "tiempo", "mundo hola"])
    np.testing.assert_allclose(vectors, [work_out(weights, ids) for ids in ([1, 2], [3], [2, 1])], atol=1e-4)
