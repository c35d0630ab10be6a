"""Chronos models of a few thousand random weights, so that no test needs the network."""

import pytest
import torch

QUANTILES = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
WIDTH, OWN_HORIZON = 16, 8
SIZES = {"d_model": WIDTH, "d_kv": 4, "d_ff": 16, "num_layers": 1, "num_heads": 2, "initializer_factor": 1.0}
SHARED = {
    "context_length": 2048,
    "input_patch_size": 4,
    "input_patch_stride": 4,
    "quantiles": QUANTILES,
    "use_reg_token": True,
}


def save(name, folder, seed=0):
    pytest.importorskip("chronos")
    from chronos.chronos2 import Chronos2CoreConfig, Chronos2Model
    from chronos.chronos_bolt import ChronosBoltModelForForecasting
    from transformers import T5Config

    torch.manual_seed(seed)
    if name == "chronos-2":
        config, cls, pipeline = Chronos2CoreConfig(**SIZES), Chronos2Model, "Chronos2Pipeline"
        config.chronos_config = SHARED | {"output_patch_size": 4, "max_output_patches": OWN_HORIZON // 4}
    else:
        config = T5Config(**SIZES, vocab_size=2, decoder_start_token_id=0)
        cls, pipeline = ChronosBoltModelForForecasting, "ChronosBoltPipeline"
        config.chronos_config = SHARED | {"prediction_length": OWN_HORIZON}
    config.chronos_pipeline_class = pipeline
    cls(config).save_pretrained(folder)
    return str(folder)
