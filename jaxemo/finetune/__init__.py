"""Fine-tuning an encoder with LoRA, as the first step of a study's pipeline."""

from jaxemo.finetune.step import FineTune

__all__ = ["FineTune"]
