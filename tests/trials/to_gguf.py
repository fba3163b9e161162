"""Downloads a small model of the Llama architecture and writes it as GGUF, without PyTorch.

python -m tests.trials.to_gguf HuggingFaceTB/SmolLM2-135M-Instruct model.gguf
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors import deserialize


def convert(name, target):
    def download(file):
        return Path(hf_hub_download(name, file)).read_bytes()

    config, partial = json.loads(download("config.json")), target.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_tokenizer(writer, config, json.loads(download("tokenizer.json")))
    writer.add_chat_template(json.loads(download("tokenizer_config.json"))["chat_template"])
    add_weights(writer, config, download("model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(target)


def add_tokenizer(writer, config, tokenizer):
    vocabulary, special = tokenizer["model"]["vocab"], {token["content"] for token in tokenizer["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in special else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def add_weights(writer, config, file):
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in deserialize(file):
        assert tensor["dtype"] == "BF16", tensor["dtype"]
        weights = (np.frombuffer(tensor["data"], "<u2").astype("<u4") << 16).view("<f4").reshape(tensor["shape"])
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbouring pairs, not halves
            weights = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        stored = weights.astype(np.float16) if weights.ndim > 1 else weights
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)


if __name__ == "__main__":
    convert(sys.argv[1], Path(sys.argv[2]))
