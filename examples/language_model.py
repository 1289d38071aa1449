"""Takes SmolLM2-135M from Hugging Face to a file that circle-run can quantize, and on to text.

    python language_model.py export smollm2.tflite
    python language_model.py samples smollm2.tflite some_text.txt prefill.npz
    circle-run smollm2.tflite -o smollm2.w4.tflite --quantize w4 --granularity block \\
        --effort high --data prefill.npz
    python language_model.py answer smollm2.w4.tflite "What is the capital of France?"

All steps need ai-edge-litert and transformers, and `export` also litert-torch. The file has two
signatures that share their weights: `prefill` reads many tokens into the KV cache, and `decode`
reads one and scores the next.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from transformers import AutoTokenizer

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
PREFILL_LENGTH, CACHE_LENGTH = 32, 128
PREFILL = f"prefill_{PREFILL_LENGTH}"
SAMPLE_COUNT = 64
CHAT = "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
END_OF_TURN = "<|im_end|>"


def export(model: Path) -> None:
    from huggingface_hub import hf_hub_download
    from litert_torch.generative.examples.smollm import smollm
    from litert_torch.generative.utilities.converter import convert_to_tflite
    from litert_torch.generative.utilities.export_config import ExportConfig

    checkpoint = hf_hub_download(REPOSITORY, "model.safetensors")
    network = smollm.build_model_v2(checkpoint, mask_cache_size=CACHE_LENGTH)
    with tempfile.TemporaryDirectory() as folder:
        written = convert_to_tflite(
            network,
            folder,
            model.stem,
            prefill_seq_len=[PREFILL_LENGTH],
            kv_cache_max_len=CACHE_LENGTH,
            quantize="none",
            export_config=ExportConfig(),
        )
        shutil.move(written, model)


def samples(model: Path, text: Path, data: Path) -> None:
    """Passages of the text as inputs of `prefill`, each with an empty cache."""
    tokens = AutoTokenizer.from_pretrained(REPOSITORY).encode(text.read_text("utf-8"))
    count = min(len(tokens) // PREFILL_LENGTH, SAMPLE_COUNT)
    if count < 2:
        sys.exit(f"{text} has only {len(tokens)} tokens; {SAMPLE_COUNT * PREFILL_LENGTH} would do")
    inputs = empty_cache(Interpreter(str(model))) | {"input_pos": positions(0, PREFILL_LENGTH)}
    arrays = {name: np.broadcast_to(each, (count, *each.shape)) for name, each in inputs.items()}
    passages = np.array(tokens[: count * PREFILL_LENGTH], np.int32).reshape(count, 1, -1)
    np.savez_compressed(data, tokens=passages, **arrays)


def answer(model: Path, question: str) -> None:
    tokenizer = AutoTokenizer.from_pretrained(REPOSITORY)
    prompt = tokenizer.encode(CHAT.format(question))
    if len(prompt) >= CACHE_LENGTH:
        sys.exit(f"the question has {len(prompt)} tokens, and the cache holds {CACHE_LENGTH}")
    reply = []
    for token in continuation(Interpreter(str(model)), prompt):
        if token == tokenizer.convert_tokens_to_ids(END_OF_TURN):
            break
        reply.append(token)
    print(tokenizer.decode(reply))


def continuation(runtime: Interpreter, prompt: list[int]) -> Iterator[int]:
    """The likeliest token, again and again until the cache is full."""
    prefill, decode = map(runtime.get_signature_runner, (PREFILL, "decode"))
    start = min(len(prompt) - 1, PREFILL_LENGTH)
    # The padding does no harm: the mask hides its rows of the cache until `decode` overwrites them.
    padded = np.pad(np.array(prompt[:start], np.int32), (0, PREFILL_LENGTH - start))
    cache = prefill(
        tokens=padded[None], input_pos=positions(0, PREFILL_LENGTH), **empty_cache(runtime)
    )
    tokens = list(prompt)
    for place in range(start, CACHE_LENGTH):
        token = np.array([[tokens[place]]], np.int32)
        cache = decode(tokens=token, input_pos=positions(place, 1), **cache)
        logits = cache.pop("logits")
        if place + 1 == len(tokens):
            tokens.append(int(logits.argmax()))
            yield tokens[-1]


def empty_cache(runtime: Interpreter) -> dict[str, np.ndarray]:
    details = runtime.get_signature_runner(PREFILL).get_input_details()
    return {
        name: np.zeros(each["shape"], each["dtype"])
        for name, each in details.items()
        if name.startswith("kv_cache")
    }


def positions(first: int, count: int) -> np.ndarray:
    return np.arange(first, first + count, dtype=np.int32)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    steps = parser.add_subparsers(required=True)
    for step, arguments in [
        (export, {"model": Path}),
        (samples, {"model": Path, "text": Path, "data": Path}),
        (answer, {"model": Path, "question": str}),
    ]:
        command = steps.add_parser(step.__name__)
        command.set_defaults(step=step)
        for name, kind in arguments.items():
            command.add_argument(name, type=kind)
    given = vars(parser.parse_args())
    given.pop("step")(**given)


if __name__ == "__main__":
    main()
