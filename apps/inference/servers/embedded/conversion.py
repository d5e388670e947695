"""Converts a publisher's Llama-shaped model to the quantised GGUF file that llama.cpp runs."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16, which most weights are stored in)
import numpy as np
from safetensors import safe_open

from apps.core.errors import Refused

ARCHITECTURES = {"llama": gguf.MODEL_ARCH.LLAMA, "smollm3": gguf.MODEL_ARCH.SMOLLM3}
# llama.cpp's name for each way of splitting text, by the first step of the tokenizer's own.
PRE_TOKENIZERS = {"Split": "smaug-bpe", "Digits": "smollm"}
# The vocabulary and the attention values lose the most at four bits, and are a small part of the work.
PRECISE_TENSORS = ("token_embd.weight", "output.weight", "attn_k.weight", "attn_v.weight")
ROWS_AT_ONCE = 256
Type = gguf.GGMLQuantizationType


def check_convertible(name: str, config: dict[str, Any]) -> None:
    if config.get("model_type") not in ARCHITECTURES or config.get("rope_scaling"):
        message = f"{name} is not a kind of model that Callboard converts. Give a GGUF file as CALLBOARD_MODEL instead."
        raise Refused("unsupported_model", message)


def convert(source: Path, target: Path, report: Callable[[float], None]) -> None:
    config = json.loads((source / "config.json").read_bytes())
    architecture = ARCHITECTURES[config["model_type"]]
    writer = gguf.GGUFWriter(target, gguf.MODEL_ARCH_NAMES[architecture])
    _add_shape(writer, config)
    _add_tokenizer(writer, source, config)
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = []
    for path in sorted(source.glob("*.safetensors")):
        weights = safe_open(path, "numpy")
        for key in weights.keys():  # noqa: SIM118
            name, shape = names.get_name(key, (".weight", ".bias")) or key, weights.get_slice(key).get_shape()
            kind = Type.F32 if len(shape) == 1 else Type.Q8_0 if name.endswith(PRECISE_TENSORS) else Type.Q4_0
            size = int(np.prod(gguf.quant_shape_to_byte_shape(shape, kind)))
            writer.add_tensor_info(name, shape, np.dtype(np.float32), size, kind)
            tensors.append((weights, key, name, kind))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, (weights, key, name, kind) in enumerate(tensors):
        report(done / len(tensors))
        writer.write_tensor_data(_quantise(_in_llama_order(name, weights.get_tensor(key), config), kind))
    writer.close()


def _in_llama_order(name: str, tensor: np.ndarray, config: dict[str, Any]) -> np.ndarray:
    """Transformers rotates the two halves of a head against each other, and llama.cpp its neighbouring pairs."""
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}.get(name.split(".")[-2])
    if not heads:
        return tensor
    return tensor.reshape(heads, 2, -1, *tensor.shape[1:]).swapaxes(1, 2).reshape(tensor.shape)


def _quantise(tensor: np.ndarray, kind: Type) -> np.ndarray:
    if kind == Type.F32:
        return tensor.astype(np.float32)
    parts = (tensor[row : row + ROWS_AT_ONCE].astype(np.float32) for row in range(0, len(tensor), ROWS_AT_ONCE))
    return np.concatenate([gguf.quantize(part, kind) for part in parts])


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(writer: gguf.GGUFWriter, source: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    first_step = (tokenizer["pre_tokenizer"] or {}).get("pretokenizers", [{}])[0].get("type")
    if first_step not in PRE_TOKENIZERS:
        raise Refused("unsupported_model", "Callboard cannot convert this model's tokenizer. Give a GGUF file instead.")
    tokens = {number: (text, gguf.TokenType.NORMAL) for text, number in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    rows = [tokens.get(number, (f"[PAD{number}]", gguf.TokenType.UNUSED)) for number in range(config["vocab_size"])]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[first_step])
    writer.add_token_list([text for text, _ in rows])
    writer.add_token_types([kind for _, kind in rows])
    gguf.SpecialVocab(source, load_merges=True).add_to_gguf(writer, quiet=True)
